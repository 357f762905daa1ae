#include "cli/review/budget.h"

#include "cli/command.h"
#include "cli/output.h"
#include "cli/review/named_file.h"
#include "common/base/exit_status.h"
#include "review/budget/budget_text.h"

namespace reprise {
namespace {

absl::StatusOr<int> Budget(Invocation& invocation) {
  ASSIGN_OR_RETURN(const UserRepository repository,
                   invocation.OpenRepository());
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const bool json, WantsJson(settings));
  ASSIGN_OR_RETURN(const bool suggest, settings.Switch("suggest"));
  if (suggest) {
    ASSIGN_OR_RETURN(const pb::BudgetSuggestion suggestion,
                     SuggestBudget(repository, settings));
    return Print(json ? ToJson(suggestion) : Render(suggestion));
  }
  ASSIGN_OR_RETURN(const pb::BudgetReport report,
                   CheckBudget(repository, settings));
  RETURN_IF_ERROR(Print(json ? ToJson(report) : Render(report)).status());
  return report.blocking() ? kExitBlocked : kExitClean;
}

}  // namespace

Verb BudgetVerb() {
  std::vector<Setting> settings = BudgetSettings();
  settings.insert(
      settings.end(),
      {{"suggest", Setting::kSwitch, "",
        "Propose a budget from the repository's history"},
       {"base", Setting::kValue, "REF",
        "Compare with this, from its merge base [the default branch]", true},
       {"head", Setting::kValue, "REF",
        "The tree to check [the work tree, with untracked files]"},
       kParserPython,
       kTraceFile,
       kBaselineFile,
       kFormat});
  return {.name = "budget",
          .summary =
              "Block a refactor that changes too many files, or loses "
              "a public name",
          .examples =
              "  reprise budget                         this branch, with what "
              "is uncommitted\n"
              "  reprise budget --per-commit --strict   each step, with tests "
              "and traces left alone\n"
              "  reprise budget --suggest               a budget that fits "
              "this repository",
          .settings = std::move(settings),
          .run = Budget};
}

}  // namespace reprise
