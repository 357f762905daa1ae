#pragma once

#include <string>

#include "absl/status/status.h"
#include "proto/budget.pb.h"
#include "review/budget/change.h"
#include "review/surface/parser.h"

namespace reprise {

// Relative to the root.
struct OracleFiles {
  std::string trace;
  std::string baseline;
};

// Adds each assertion, trace and baseline of base that head lacks or has
// changed. New ones are no change, and neither is an assertion that has moved.
absl::Status AddOracleChanges(const Change& change, const OracleFiles& files,
                              PythonParser& parser, pb::BudgetReport& report);

}  // namespace reprise
