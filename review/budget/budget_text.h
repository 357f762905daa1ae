#pragma once

#include <string>
#include <vector>

#include "proto/budget.pb.h"

namespace reprise {

// One line, and a line for each thing that blocks.
std::string BudgetSummary(const pb::BudgetReport& report);
std::vector<std::string> BudgetFindings(const pb::BudgetReport& report);

std::string Render(const pb::BudgetReport& report);
std::string Render(const pb::BudgetSuggestion& suggestion);
// Of a comparison with a snapshot.
std::string Render(const pb::SurfaceReport& report);

}  // namespace reprise
