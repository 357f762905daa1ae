#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/git.h"
#include "common/config/settings.h"
#include "proto/budget.pb.h"

namespace reprise {

inline constexpr Setting kParserPython = {
    "python", Setting::kValue, "PATH",
    "Parse with it [the active environment, else .venv, else python3]", true};

// Those that say what the budget is. `base`, `head` and `python` are not among
// them.
std::vector<Setting> BudgetSettings();

// Checks the change from the merge base with `base` to `head`.
absl::StatusOr<pb::BudgetReport> CheckBudget(const UserRepository& repository,
                                             const Settings& settings);

absl::StatusOr<pb::BudgetSuggestion> SuggestBudget(
    const UserRepository& repository, const Settings& settings);

// The Python that parses the project. `root` and `here` are its folder and the
// current one.
absl::StatusOr<Path> ParserPython(const Settings& settings, const Path& root,
                                  const Path& here);

}  // namespace reprise
