#include "agent/runners/suite/harness.h"

#include <sys/wait.h>
#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/filters.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

static_assert(static_cast<int>(pb::TestCase::PASSED) == pb::Run::PASSED &&
              static_cast<int>(pb::TestCase::FAILED) == pb::Run::FAILED &&
              static_cast<int>(pb::TestCase::SKIPPED) == pb::Run::SKIPPED);

// What a shell gives for a program that it cannot run.
constexpr int kCannotRun = 127;
constexpr size_t kLogBytes = 20'000;

// A runner's own times and thread ids, where a test's output with no last
// newline keeps them from starting a line.
constexpr const char* kRunnerNoise[] = {R"( \(\d+\.\d\ds\)$)",
                                        R"(' \(\d+\) panicked at )"};

}  // namespace

std::string Ended::Log() const {
  const std::optional<Exit>& exit = completion.exit;
  return absl::StrCat(
      exit ? absl::StrCat("ended with status ", ExitStatus(exit->wait_status))
           : "did not end within " + FormatSeconds(completion.wall_seconds),
      "\n", Abridge(completion.output.text, kLogBytes));
}

const pb::Suite& Harness::suite() const {
  return workspace_.execution().suites(static_cast<int>(number_));
}

Launch Harness::NewLaunch(uint32_t arm, const Round& round) const {
  Launch launch = stage(arm).NewLaunch(round.seed, workspace_.sandbox());
  launch.directory = stage(arm).root();
  if (!suite().directory().empty()) launch.directory /= suite().directory();
  return launch;
}

Path Harness::NewReportPath(uint32_t arm, absl::string_view extension) const {
  static uint64_t count = 0;
  return stage(arm).cache() /
         absl::StrCat("report-", getpid(), "-", ++count, extension);
}

std::string Harness::FromRoot(uint32_t arm, const Path& path) const {
  std::error_code ignored;
  const std::string real = weakly_canonical(path, ignored);
  for (const auto& [folder, mark] : stage(arm).substitutions()) {
    if (mark != "<tree>") continue;
    const std::string root = weakly_canonical(Path(folder), ignored);
    if (IsWithin(real, root)) return Path(real).lexically_relative(root);
  }
  return "";
}

absl::StatusOr<Ended> Harness::Execute(Launch launch, uint32_t arm,
                                       const Watch& watch) {
  const pb::Execution& execution = workspace_.execution();
  const bool hashed = execution.with_output() && !watch.listing;
  if (hashed && !filters_) {
    std::vector<std::string> patterns(std::begin(kRunnerNoise),
                                      std::end(kRunnerNoise));
    patterns.append_range(execution.filters());
    ASSIGN_OR_RETURN(filters_, Filters::Compile(patterns));
  }
  ASSIGN_OR_RETURN(
      const auto capture,
      Capture::Open(stage(arm).substitutions(),
                    hashed ? Path(workspace_.context().config.data()) : Path(),
                    hashed ? filters_ : nullptr));
  Ended ended;
  LineKeeper keeper(watch.lines_with.value_or(""), ended.lines);
  if (watch.lines_with)
    capture->Tap([&](absl::string_view part) { keeper.Add(part); });
  if (launch.program.empty()) launch.program = launch.arguments.front();
  launch.environment["PWD"] = launch.directory;
  auto done = workspace_.supervisor().Complete(std::move(launch), *capture,
                                               watch.seconds);
  if (absl::IsFailedPrecondition(done.status())) {
    ended.completion = {
        .exit = Exit{.wait_status = W_EXITCODE(kCannotRun, 0)},
        .output = {.text = std::string(done.status().message())}};
    return ended;
  }
  ASSIGN_OR_RETURN(ended.completion, std::move(done));
  if (watch.listing && !ended.Clean()) {
    const std::optional<Exit>& exit = ended.completion.exit;
    RETURN_IF_ERROR(workspace_.context().CheckBlame(
        exit ? ExitStatus(exit->wait_status) : 0,
        ended.completion.output.text));
  }
  return ended;
}

pb::Run Harness::Conclude(const Ended& ended, uint32_t arm,
                          const std::optional<pb::TestCase>& word, bool began,
                          bool excused) const {
  const Supervisor::Completion& done = ended.completion;
  const std::optional<Exit>& exit = done.exit;
  pb::Run run;
  pb::Output& output = *run.mutable_output();
  if (exit) {
    run.set_exit_status(ExitStatus(exit->wait_status));
    run.set_peak_memory_bytes(exit->peak_memory_bytes);
  }
  if (word && word->has_seconds()) {
    run.set_wall_seconds(TimeOf(*word, done.wall_seconds));
    run.set_cpu_seconds(word->cpu_seconds());
  } else if (word || began) {
    run.set_wall_seconds(done.wall_seconds);
    run.set_cpu_seconds(exit ? exit->cpu_seconds : 0);
  }
  std::string message;
  if (word) {
    run.set_outcome(static_cast<pb::Run::Outcome>(word->outcome()));
    run.set_retries(word->retries());
  }
  if (word && !word->message().empty()) {
    message =
        Normaliser(stage(arm).substitutions()).Feed(word->message(), true);
    output.set_summary(Summarise(message));
  }
  if (!exit || (word && word->seconds() > timeout())) {
    FailByEnding(std::nullopt, timeout(), run);
  } else if (run.outcome() == pb::Run::NO_OUTCOME) {
    FailByEnding(exit->wait_status, timeout(), run);
    if (!WIFSIGNALED(exit->wait_status))
      *output.mutable_summary() += " before the test had a result";
  } else if (run.outcome() != pb::Run::FAILED && !ended.Clean() && !excused) {
    FailByEnding(exit->wait_status, timeout(), run);
    *output.mutable_summary() += " after the test had ended";
  } else if (run.outcome() == pb::Run::FAILED && output.summary().empty()) {
    output.set_summary("failed");
  }

  const bool with_output = workspace_.execution().with_output();
  if (run.outcome() == pb::Run::FAILED || with_output) {
    // Most runners have printed the message themselves.
    const bool printed = absl::StrContains(
        done.output.text, absl::StripAsciiWhitespace(message).substr(0, 100));
    output.set_text(Abridge(printed
                                ? done.output.text
                                : absl::StrCat(message, "\n", done.output.text),
                            kMaxKeptOutputBytes - 1'000));
  }
  run.set_fingerprint(DigestPrefix(Sha256Of(absl::StrCat(
      run.outcome(), output.summary(), " ", done.output.fingerprint))));
  return run;
}

absl::Status Harness::Lacks(uint32_t arm, absl::string_view manifest) const {
  const Path file = Path(suite().directory()) / std::string(manifest);
  if (Exists(stage(arm).root() / file)) return absl::OkStatus();
  return Problem("there are no tests for " + suite().runner(),
                 "there is no " + file.string(),
                 "choose another --runner, or go to the project's folder");
}

pb::Run Harness::NotFound(const pb::Test& test) {
  pb::Run run;
  run.set_outcome(pb::Run::FAILED);
  run.set_exit_status(kCannotRun);
  run.mutable_output()->set_summary("the build has no program for " +
                                    test.file());
  run.set_fingerprint(DigestPrefix(Sha256Of(run.output().summary())));
  return run;
}

pb::Test NewTest(absl::string_view name, absl::string_view file,
                 absl::string_view handle) {
  pb::Test test;
  test.set_name(ValidUtf8(name));
  test.set_file(ValidUtf8(file));
  test.set_handle(std::string(handle));
  return test;
}

}  // namespace reprise
