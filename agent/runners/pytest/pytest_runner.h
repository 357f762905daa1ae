#pragma once

#include <memory>

#include "agent/runners/runner.h"

namespace reprise {

// Runs pytest tests, sharing start-up across the tests of a round.
std::unique_ptr<Runner> MakePytestRunner(Workspace& workspace);

}  // namespace reprise
