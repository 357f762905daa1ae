#pragma once

#include <memory>

#include "agent/runners/runner.h"

namespace reprise {

// Runs built-in work of known size, for calibration. An arm's condition
// REPRISE_EXTRA_PERCENT adds to the work.
std::unique_ptr<Runner> MakeWorkloadRunner(Workspace& workspace);

}  // namespace reprise
