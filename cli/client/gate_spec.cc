#include "cli/client/gate_spec.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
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

absl::Status ReadGate(const Settings& settings, pb::Gate& gate) {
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

}  // namespace

absl::StatusOr<std::unique_ptr<Submission>> BeginGate(Invocation& invocation) {
  Settings& settings = invocation.settings;
  pb::Gate gate;
  if (settings.Has("against")) {
    ASSIGN_OR_RETURN(*gate.mutable_against(),
                     ReadBaseline(settings.Text("against")));
  }
  const pb::Baseline& against = gate.against();
  gate.set_shell_line(ValidUtf8(ShellLine(invocation.command)));
  if (invocation.command.empty() && invocation.operands.empty()) {
    const std::string line = settings.Text("shell", against.cmd());
    if (!line.empty()) invocation.command = CommandOf(line);
    gate.set_shell_line(ValidUtf8(line));
  }
  const bool is_command =
      !invocation.command.empty() &&
      absl::AsciiStrToLower(settings.Text("runner")) != "junit";
  if (gate.has_against() && is_command == against.groups().empty())
    return Problem("cannot compare with " + settings.Text("against"),
                   is_command ? "it is a baseline of tests"
                              : "it is a baseline of a command",
                   "give what it was made from, or save a new one");
  if (!is_command && settings.Has("expect-exit"))
    return Problem("--expect-exit is for a command", "",
                   "give one after --, or leave the option out");

  RETURN_IF_ERROR(invocation.OpenRepository().status());
  Follow(against, invocation);
  ASSIGN_OR_RETURN(auto submission,
                   Submission::Begin(invocation, Submission::Trees::kHead));
  pb::Execution& execution = *submission->spec().mutable_execution();
  if (is_command)
    RETURN_IF_ERROR(ReadOutputs(settings, submission->repository(), execution));
  if (execution.outputs().empty())
    execution.mutable_outputs()->Assign(against.outputs().begin(),
                                        against.outputs().end());
  ASSIGN_OR_RETURN(const bool with_output, settings.Switch("with-output"));
  execution.set_with_output(with_output && !is_command);
  RETURN_IF_ERROR(ReadGate(settings, gate));
  *submission->spec().mutable_gate() = std::move(gate);
  RETURN_IF_ERROR(submission->AddArms());
  return submission;
}

absl::StatusOr<pb::Report> GateAgainst(Invocation invocation,
                                       const Path& baseline) {
  ASSIGN_OR_RETURN(const pb::Baseline saved, ReadBaseline(baseline));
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
  if (!saved.groups().empty()) {
    const std::string& key = saved.groups().begin()->first;
    own.settings.Offer("expect-exit", {key.substr(0, key.find(':'))},
                       "the baseline");
    if (saved.cmd().empty())
      return Problem("cannot use the baseline " + baseline.string(),
                     "it has no \"cmd\"",
                     "save it again with `reprise gate --save`");
  }
  for (const auto& [test, key] : saved.test_groups())
    own.operands.push_back(test);
  ASSIGN_OR_RETURN(const auto submission, BeginGate(own));
  submission->spec().mutable_execution()->clear_directory();
  // A test that is gone is then a finding.
  submission->spec().set_picked(saved.groups().empty());
  return submission->Execute();
}

}  // namespace reprise
