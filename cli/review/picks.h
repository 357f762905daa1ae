#pragma once

#include "absl/status/status.h"
#include "cli/client/submission.h"

namespace reprise {

// Selects the tests that the change touches, and notes in the review why, what
// the time budget left out, and what code has no test. The trees must be taken.
absl::Status PickTests(const Settings& settings, Submission& submission);

}  // namespace reprise
