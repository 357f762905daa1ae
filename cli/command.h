#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/git.h"
#include "common/config/settings.h"

namespace reprise {

// What the user typed.
struct Invocation {
  Settings settings;
  std::vector<std::string> operands;
  // What follows "--".
  std::vector<std::string> command;
  // The settings of all commands, since they share reprise.toml.
  std::vector<Setting> all_settings;

  // Finds the checkout that holds the current directory, and adds its
  // reprise.toml to `settings`.
  absl::StatusOr<UserRepository> OpenRepository();
};

// A command of the program.
struct Verb {
  // "sweep", or "token create".
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Setting> settings;
  // Its operands' name, if it takes any. Without help they are not shown.
  std::string operand;
  std::string operand_help;
  bool many_operands = false;
  bool takes_command = false;
  // Gives the exit status. An error is printed, and gives status 2.
  std::function<absl::StatusOr<int>(Invocation&)> run;
};

// Parses the command line and runs one of `verbs`.
int Dispatch(std::span<const Verb> verbs, std::vector<std::string> arguments);

// Defined in commands/.
Verb SweepVerb();
Verb CheckVerb();
Verb GateVerb();
Verb ExplainVerb();
Verb BisectVerb();
Verb RerunVerb();
Verb CalibrateVerb();
Verb ScanVerb();
std::vector<Verb> FreezeVerbs();
Verb SurfaceVerb();
Verb BudgetVerb();
std::vector<Verb> TraceVerbs();
Verb HistoryVerb();
Verb DashboardVerb();
std::vector<Verb> ScheduleVerbs();
Verb DoctorVerb();
// These describe the other verbs.
std::vector<Verb> ManualVerbs(const std::vector<Verb>& verbs);
std::vector<Verb> StoredSweepVerbs();
Verb InitVerb();
Verb CleanVerb();
std::vector<Verb> CoordinatorVerbs();
Verb AgentVerb();
std::vector<Verb> TokenVerbs();
Verb LoginVerb();
std::vector<Verb> FleetVerbs();

}  // namespace reprise
