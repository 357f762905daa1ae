#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/submission.h"
#include "cli/command.h"

// What the commands that compare trees share.

namespace reprise {

std::vector<Setting> ComparisonSettings();

absl::Status ReadComparison(const Settings& settings,
                            pb::Comparison& comparison);
absl::StatusOr<int64_t> CalibrationRounds(const Settings& settings);

// A submission with its strategy set.
absl::StatusOr<std::unique_ptr<Submission>> BeginComparison(
    Invocation& invocation);

// Adds the tests that the user named or else the touched ones, the arms, and
// the freezes with the edits to them. Hits must be in the review already.
absl::Status AddTestsAndFreezes(const Invocation& invocation,
                                Submission& submission);

}  // namespace reprise
