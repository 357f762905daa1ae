#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/slot/foreground.h"
#include "cli/client/client.h"
#include "cli/client/home.h"
#include "cli/client/run_settings.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/exit_status.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

// Fits an execution from anywhere to this machine and checkout.
absl::Status Localise(Invocation& invocation, pb::Execution& execution) {
  const Settings& settings = invocation.settings;
  const auto repository = invocation.OpenRepository();
  if (repository.ok() &&
      settings.Text("project", repository->project()) == execution.project())
    execution.set_checkout(repository->root());
  const bool lacks_python =
      !execution.python().path().empty() && !Exists(execution.python().path());
  if (lacks_python ||
      (settings.Has("python") && !settings.IsFromFile("python"))) {
    RETURN_IF_ERROR(repository.status());
    pb::Execution here;
    RETURN_IF_ERROR(
        ReadRunner(settings, *repository, {"python"}, /*remote=*/false, here));
    *execution.mutable_python() = here.python();
  }
  // The values of variables are not stored.
  pb::SweepSpec named;
  RETURN_IF_ERROR(ReadRunSettings(settings, /*remote=*/false, named));
  Environment values = CurrentEnvironment();
  for (const pb::Variable& variable : named.execution().environment())
    values[variable.name()] = variable.value();
  const auto recorded = std::exchange(*execution.mutable_environment(),
                                      named.execution().environment());
  for (const pb::Variable& variable : recorded) {
    if (!values.contains(variable.name()))
      PrintNotice("The run had the variable " + variable.name() +
                  ". Give its value with --env.");
  }
  execution.mutable_arguments()->Add(invocation.command.begin(),
                                     invocation.command.end());
  execution.set_timeout_seconds(kMaxSeconds);
  execution.set_fresh(true);
  return absl::OkStatus();
}

absl::StatusOr<pb::SlotConfig> ConfigOf(const Settings& settings,
                                        const Path& home) {
  pb::SlotConfig config;
  config.set_slots(1);
  config.set_data(home);
  config.set_local(true);
  std::vector<std::string> words =
      absl::StrSplit(settings.Text("under"), ' ', absl::SkipEmpty());
  if (words.empty()) return config;
  const std::optional<Path> program = FindProgram(
      words.front(), GetEnv("PATH"), std::filesystem::current_path());
  if (!program)
    return settings.Refuse("under", "there is no program " + words.front());
  words.front() = *program;
  config.mutable_wrapper()->Assign(words.begin(), words.end());
  return config;
}

std::string Describe(const pb::Run& run) {
  // Some runners exit 0 for a skip too.
  if (run.outcome() == pb::Run::PASSED)
    return run.output().summary().empty()
               ? "passed"
               : "ended with " + run.output().summary();
  return absl::StrCat(
      run.outcome() == pb::Run::FAILED ? "failed: " : "was skipped: ",
      run.output().summary());
}

absl::StatusOr<int> Rerun(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const std::vector<std::string>& operands = invocation.operands;
  if (operands.empty() || operands.size() > 2)
    return Problem("reprise rerun needs a sweep's id, and at most one test", "",
                   "copy the command from a failure in its report");
  pb::RunName name;
  name.set_sweep(ValidUtf8(operands.front()));
  name.set_test(operands.size() > 1 ? ValidUtf8(operands.back()) : "");
  name.set_arm(ValidUtf8(settings.Text("arm")));
  name.set_trial(ValidUtf8(settings.Text("trial")));
  ASSIGN_OR_RETURN(const int64_t round,
                   settings.Integer("round", 0, 0, kMaxRuns));
  if (settings.Has("round")) name.set_round(round);
  ASSIGN_OR_RETURN(const Path home, OpenDataFolder(HomePath()));
  ASSIGN_OR_RETURN(const pb::SlotConfig config, ConfigOf(settings, home));

  pb::Recollection recalled;
  // The sweep may have been made here although there is a fleet.
  for (const bool local : {true, false}) {
    ASSIGN_OR_RETURN(Client client, Client::ForReading(local));
    if (local && absl::IsNotFound(client.Show(name.sweep()).status())) continue;
    ASSIGN_OR_RETURN(recalled, client.Recall(name));
    ASSIGN_OR_RETURN(ObjectStore store,
                     ObjectStore::Open(ObjectStorePath(
                         home, recalled.lease().execution().project())));
    RETURN_IF_ERROR(client.Download(name.sweep(), store));
    break;
  }
  pb::Lease& lease = *recalled.mutable_lease();
  RETURN_IF_ERROR(Localise(invocation, *lease.mutable_execution()));
  lease.mutable_shard()->set_budget_seconds(kMaxSeconds);
  PrintNotice(absl::StrCat(
      lease.shard().tests(0).name(), ", round ", lease.shard().first_round(),
      " on ",
      lease.execution().arms(static_cast<int>(recalled.run().arm())).label(),
      ". The recorded run ", Describe(recalled.run())));
  ASSIGN_OR_RETURN(const pb::Run run, RunInForeground(config, lease));
  PrintNotice("This run " + Describe(run));
  return run.outcome() == pb::Run::FAILED ? kExitBlocked : kExitClean;
}

}  // namespace

Verb RerunVerb() {
  using enum Setting::Shape;
  return {
      .name = "rerun",
      .summary = "Make one recorded run again, here and in the foreground",
      .examples =
          "  reprise rerun 7k3mqa                        its first failure\n"
          "  reprise rerun 7k3mqa tests/test_mail.py::test_send --round 3 -- "
          "--pdb\n"
          "  reprise rerun 7k3mqa --under 'gdb --args'",
      .settings =
          {{"arm", kValue, "base|head", "The tree [one in which it failed]"},
           {"round", kValue, "N", "The round [the first in which it failed]"},
           {"trial", kValue, "LABEL",
            "The conditions, as `explain` names them"},
           {"under", kValue, "WORDS",
            "Start the run through this program, such as a debugger"},
           {"python", kValue, "PATH", "[the sweep's, if it is here]", true},
           {"env", kList, "NAME[=VALUE]",
            "Give the run this variable; repeatable", true}},
      .operand = "ID",
      .operand_help =
          "The sweep, and then the test. Words after -- join its command line",
      .many_operands = true,
      .takes_command = true,
      .run = Rerun};
}

}  // namespace reprise
