#include "cli/client/gate_spec.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/client/baseline.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

constexpr int64_t kDefaultRuns = 20;

std::vector<std::string> CommandOf(const std::string& line) {
  // A plain path may lead into a virtual environment, which no shell would find
  // in the tree.
  if (RE2::FullMatch(line, R"([\w.-]*/[\w./-]+( [\w./=:,-]+)*)"))
    return absl::StrSplit(line, ' ');
  return {"sh", "-c", line};
}

// What the user has not set is as the baseline was made.
void Follow(const pb::Baseline& baseline, Invocation& invocation) {
  Settings& settings = invocation.settings;
  if (!baseline.filters().empty())
    settings.Offer("filter",
                   {baseline.filters().begin(), baseline.filters().end()},
                   "the baseline's filters");
  if (baseline.with_output())
    settings.Offer("with-output", {"true"}, "the baseline");
}

// Takes the command, its folder and its exit status from the baseline.
void RepeatCommand(const BaselineFile& saved, const UserRepository& repository,
                   Invocation& invocation) {
  invocation.command = CommandOf(saved.result.cmd());
  const Path program =
      (repository.root() / saved.directory.value_or(repository.prefix()) /
       invocation.command.front())
          .lexically_normal();
  if (saved.directory != repository.prefix() &&
      Exists(program.parent_path().parent_path() / "pyvenv.cfg"))
    invocation.command.front() = program;
  const std::string& key = saved.result.groups().begin()->first;
  // Only reprise records a folder, and it saves no failure that was not
  // expected.
  if (saved.directory)
    invocation.settings.Offer("expect-exit", {key.substr(0, key.find(':'))},
                              "the baseline");
}

absl::Status ReadOutputs(const Settings& settings,
                         const UserRepository& repository,
                         pb::Execution& execution) {
  const Path from = settings.IsFromFile("writes")
                        ? repository.root()
                        : repository.root() / repository.prefix();
  for (const std::string& name : settings.List("writes")) {
    const Path path = (from / name).lexically_normal();
    if (!IsWithin(path.string(), repository.root().string()))
      return settings.Refuse("writes", name + " lies outside the repository");
    execution.add_outputs(path.lexically_relative(repository.root()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Submission>> Begin(Invocation& invocation,
                                                  const BaselineFile& saved) {
  Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const UserRepository repository,
                   invocation.OpenRepository());
  const pb::Baseline& against = saved.result;
  pb::Gate gate;
  if (settings.Has("against")) *gate.mutable_against() = against;
  std::string line = ShellLine(invocation.command);
  std::optional<std::string> directory;
  if (invocation.command.empty() && invocation.operands.empty()) {
    line = settings.Text("shell", against.cmd());
    if (settings.Has("shell")) {
      invocation.command = CommandOf(line);
    } else if (!against.groups().empty()) {
      if (line.empty())
        return Problem("cannot use the baseline " + settings.Text("against"),
                       R"(it has no "cmd")",
                       "save it again with `reprise gate --save`");
      RepeatCommand(saved, repository, invocation);
      directory = saved.directory;
    }
  }
  gate.set_shell_line(ValidUtf8(line));
  const bool is_command =
      !invocation.command.empty() &&
      absl::AsciiStrToLower(settings.Text("runner")) != "junit";
  if (gate.has_against() && is_command == against.groups().empty())
    return Problem("cannot compare with " + settings.Text("against"),
                   is_command ? "it is a baseline of tests"
                              : "it is a baseline of a command",
                   "give what it was made from, or save a new one");

  Follow(against, invocation);
  ASSIGN_OR_RETURN(auto submission,
                   Submission::Begin(invocation, Submission::Trees::kHead));
  pb::Execution& execution = *submission->spec().mutable_execution();
  if (directory) execution.set_directory(*directory);
  if (is_command && saved.directory && saved.directory != execution.directory())
    submission->spec().add_notes(ValidUtf8(absl::StrCat(
        "The baseline was made in another folder: ./", *saved.directory)));
  if (is_command) RETURN_IF_ERROR(ReadOutputs(settings, repository, execution));
  if (execution.outputs().empty())
    execution.mutable_outputs()->Assign(against.outputs().begin(),
                                        against.outputs().end());
  ASSIGN_OR_RETURN(const bool with_output, settings.Switch("with-output"));
  execution.set_with_output(with_output && !is_command);
  RETURN_IF_ERROR(ReadGate(settings, is_command, gate));
  *submission->spec().mutable_gate() = std::move(gate);
  RETURN_IF_ERROR(submission->AddArms());
  return submission;
}

}  // namespace

absl::Status ReadGate(const Settings& settings, bool is_command,
                      pb::Gate& gate) {
  for (const char* name : {"expect-exit", "writes"}) {
    if (!is_command && settings.Has(name) && !settings.IsFromFile(name))
      return Problem(absl::StrCat("--", name, " is for a command"), "",
                     "give one after --, or leave the option out");
  }
  ASSIGN_OR_RETURN(const bool until_failure, settings.Switch("until-failure"));
  ASSIGN_OR_RETURN(const bool every_agent, settings.Switch("every-agent"));
  const bool open_ended =
      until_failure || (settings.Has("for") && !settings.IsFromFile("for"));
  ASSIGN_OR_RETURN(const int64_t runs,
                   settings.Integer("runs", kDefaultRuns, 1, kMaxRuns));
  ASSIGN_OR_RETURN(const int64_t expect_exit,
                   settings.Integer("expect-exit", 0, 0, 255));
  gate.set_runs(open_ended &&
                        (!settings.Has("runs") || settings.IsFromFile("runs"))
                    ? 0
                    : runs);
  gate.set_until_failure(until_failure);
  gate.set_every_agent(every_agent);
  gate.set_expect_exit(static_cast<int32_t>(expect_exit));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Submission>> BeginGate(Invocation& invocation) {
  BaselineFile saved;
  if (invocation.settings.Has("against")) {
    ASSIGN_OR_RETURN(saved, ReadBaseline(invocation.settings.Text("against")));
  }
  return Begin(invocation, saved);
}

absl::StatusOr<pb::Report> GateAgainst(const Invocation& invocation,
                                       const Path& baseline) {
  ASSIGN_OR_RETURN(BaselineFile file, ReadBaseline(baseline));
  file.directory = file.directory.value_or("");
  const pb::Baseline& saved = file.result;
  Invocation own{.all_settings = invocation.all_settings};
  own.settings.Offer("against", {baseline}, "the baseline");
  own.settings.Offer(
      "runs",
      {absl::StrCat(std::clamp<int64_t>(saved.runs(), 2, kDefaultRuns))},
      "the baseline");
  for (const char* name :
       {"head", "python", "jobs", "timeout", "setup", "build", "env", "include",
        "project", "on", "local", "ssh", "priority"}) {
    if (invocation.settings.Has(name) && !invocation.settings.IsFromFile(name))
      own.settings.Offer(name, invocation.settings.List(name),
                         absl::StrCat("--", name));
  }
  for (const auto& [test, key] : saved.test_groups())
    own.operands.push_back(test);
  ASSIGN_OR_RETURN(const auto submission, Begin(own, file));
  submission->spec().mutable_execution()->set_directory(*file.directory);
  // A test that is gone is then a finding.
  submission->spec().set_picked(saved.groups().empty());
  return submission->Execute();
}

}  // namespace reprise
