#include <algorithm>

#include "cli/client/baseline.h"
#include "cli/client/gate_spec.h"
#include "cli/client/run_settings.h"
#include "cli/output.h"
#include "common/base/status.h"

namespace reprise {
namespace {

using enum Setting::Shape;

// As hand-made gate scripts have them.
void OfferGateVariables(Settings& settings) {
  for (const auto& [variable, name] : {std::pair("GATE_CMD", "shell"),
                                       {"GATE_RUNS", "runs"},
                                       {"GATE_TIMEOUT", "timeout"},
                                       {"GATE_OUT", "save"}}) {
    if (const std::string value = GetEnv(variable); !value.empty())
      settings.Offer(name, {value}, variable);
  }
}

absl::StatusOr<int> Gate(Invocation& invocation) {
  Settings& settings = invocation.settings;
  OfferGateVariables(settings);
  const Path file = settings.Text("save");
  if (!file.empty() && settings.Has("detach"))
    return Problem("a detached gate cannot save a baseline", "",
                   "leave out --detach");
  if (!file.empty() &&
      (IsFolder(file) || !IsFolder(absolute(file).parent_path())))
    return settings.Refuse("save", "it is not a file in a folder that exists");
  ASSIGN_OR_RETURN(const auto submission, BeginGate(invocation));
  if (file.empty() || settings.Has("dry-run")) return submission->Run();
  ASSIGN_OR_RETURN(pb::Report report, submission->Execute());
  const absl::StatusOr<bool> saved =
      SaveBaseline(report, submission->spec().execution().directory(), file);
  ASSIGN_OR_RETURN(const Client* const client, submission->client());
  ASSIGN_OR_RETURN(const int status, PrintReport(settings, std::move(report),
                                                 /*detailed=*/false, client));
  RETURN_IF_ERROR(saved.status());
  PrintNotice(
      *saved ? "Saved " + file.string() + "."
             : file.string() +
                   " was not written: only a stable, passing result is saved.");
  return status;
}

}  // namespace

Verb GateVerb() {
  std::vector<Setting> settings = {
      {"runs", kValue, "N", "Runs of the command, or of each test [20]", true},
      {"until-failure", kSwitch, "", "Go on until a run fails or differs"},
      {"save", kValue, "FILE", "Write a stable result as a baseline"},
      {"against", kValue, "FILE", "Compare with a baseline"},
      {"expect-exit", kValue, "N", "The command's exit status that passes [0]"},
      {"writes", kList, "PATH",
       "A file, folder or wildcard that joins the command's fingerprint; "
       "repeatable",
       true},
      {"with-output", kSwitch, "", "Also compare what tests print", true},
      {"every-agent", kSwitch, "", "Make the runs on each agent"},
  };
  std::ranges::copy(RunSettingsWithout({"runs"}), std::back_inserter(settings));
  return {
      .name = "gate",
      .summary =
          "Repeat a command or tests on one tree, and require one result",
      .examples =
          "  reprise gate -- python report.py            20 identical runs\n"
          "  reprise gate --save determinism_baseline.json -- make report\n"
          "  reprise gate --against determinism_baseline.json\n"
          "  reprise gate tests --shuffle --for 10m      look for order "
          "dependence",
      .settings = std::move(settings),
      .operand = "TEST",
      .operand_help = "Folders, files or test ids [GATE_CMD, else all tests]",
      .many_operands = true,
      .takes_command = true,
      .run = Gate};
}

}  // namespace reprise
