#include "agent/runners/command/command_runner.h"

#include "agent/runners/command/output_files.h"
#include "common/base/filters.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

// What a shell gives for a program that it cannot run.
constexpr int kCannotRun = 127;

class CommandRunner : public Runner {
 public:
  explicit CommandRunner(Workspace& workspace)
      : workspace_(workspace),
        words_(workspace.execution().arguments().begin(),
               workspace.execution().arguments().end()) {}

  absl::StatusOr<pb::Listing> List(std::span<const std::string> /*selectors*/,
                                   Arms arms) override {
    pb::Listing listing;
    pb::Test& test = *listing.add_tests();
    test.set_name(ValidUtf8(ShellLine(words_)));
    for (const uint32_t arm : arms) {
      // A program that a later arm has lost fails there; it is not a new one.
      if (test.arms_size() > 0 || Find(workspace_.stage(arm)))
        test.add_arms(arm);
    }
    if (test.arms().empty()) return NoProgram();
    return listing;
  }

  // A command is the only test, so there is no order to vary.
  absl::StatusOr<std::vector<pb::Run>> RunTogether(
      std::span<const pb::Test> tests, uint32_t arm) override {
    std::vector<pb::Run> runs;
    for (const pb::Test& test : tests) {
      ASSIGN_OR_RETURN(runs.emplace_back(), Run(test, arm));
    }
    return runs;
  }

  void BeginRound(const Round& round, Arms /*arms*/) override {
    round_ = round;
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm) override {
    const Stage& stage = workspace_.stage(arm);
    Launch launch = stage.NewLaunch(round_.seed, workspace_.sandbox());
    const std::optional<Path> program = Find(stage);
    if (!program && arm == test.arms(0) && !stage.arm().probe())
      return NoProgram();
    launch.program = program.value_or("");
    for (const std::string& word : words_)
      launch.arguments.push_back(stage.Relocate(word));

    const pb::Execution& execution = workspace_.execution();
    const double timeout = execution.timeout_seconds();
    if (!filters_) {
      ASSIGN_OR_RETURN(filters_, Filters::Compile({execution.filters().begin(),
                                                   execution.filters().end()}));
    }
    ASSIGN_OR_RETURN(
        const auto capture,
        Capture::Open(stage.substitutions(), workspace_.context().config.data(),
                      filters_));
    OutputFiles written;
    auto done = workspace_.supervisor().Complete(
        std::move(launch), *capture, timeout, [&] {
          written = FindOutputFiles(stage.root(), execution);
          return written.files;
        });
    pb::Run run;
    if (absl::IsFailedPrecondition(done.status())) {
      run.set_outcome(pb::Run::FAILED);
      run.set_exit_status(kCannotRun);
      run.mutable_output()->set_summary(ValidUtf8(done.status().message()));
      return run;
    }
    RETURN_IF_ERROR(done.status());
    run.set_outcome(pb::Run::PASSED);
    run.set_wall_seconds(done->wall_seconds);
    run.set_fingerprint(done->output.fingerprint);
    run.mutable_output()->set_text(std::move(done->output.text));
    const std::optional<Exit>& exit = done->exit;
    if (!exit) {
      FailByEnding(std::nullopt, timeout, run);
      return run;
    }
    run.set_cpu_seconds(exit->cpu_seconds);
    run.set_peak_memory_bytes(exit->peak_memory_bytes);
    if (exit->wait_status != 0) {
      FailByEnding(exit->wait_status, timeout, run);
    } else if (!written.missing.empty()) {
      run.set_outcome(pb::Run::FAILED);
      run.mutable_output()->set_summary(
          ValidUtf8("it wrote no " + written.missing));
    }
    return run;
  }

 private:
  std::optional<Path> Find(const Stage& stage) const {
    if (words_.empty() || !IsFolder(stage.directory())) return std::nullopt;
    const auto path = stage.environment().find("PATH");
    return FindProgram(
        stage.Relocate(words_.front()),
        path == stage.environment().end() ? "/usr/bin:/bin" : path->second,
        stage.directory());
  }

  absl::Status NoProgram() const {
    return Problem(
        "cannot run " + ShellLine(words_),
        "its program is neither on PATH nor an executable file of the tree",
        "check its name. No shell is used, so a shell line needs: -- sh -c "
        "'...'",
        absl::StatusCode::kFailedPrecondition);
  }

  Workspace& workspace_;
  std::vector<std::string> words_;
  Round round_;
  std::shared_ptr<const Filters> filters_;
};

}  // namespace

std::unique_ptr<Runner> MakeCommandRunner(Workspace& workspace) {
  return std::make_unique<CommandRunner>(workspace);
}

}  // namespace reprise
