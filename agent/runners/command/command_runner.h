#pragma once

#include <memory>

#include "agent/runners/runner.h"

namespace reprise {

// Runs the execution's arguments as one test, which passes on exit status 0.
std::unique_ptr<Runner> MakeCommandRunner(Workspace& workspace);

}  // namespace reprise
