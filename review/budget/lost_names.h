#pragma once

#include "absl/status/status.h"
#include "proto/budget.pb.h"
#include "review/budget/change.h"
#include "review/surface/parser.h"

namespace reprise {

// Adds the public names that are gone: from the changed modules, and from those
// that had them from a changed one. A syntax error in head is an error.
absl::Status AddLostNames(const Change& change, const SourceRule& rule,
                          PythonParser& parser, pb::BudgetReport& report);

}  // namespace reprise
