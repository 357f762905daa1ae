#pragma once

#include <memory>

#include "agent/runners/runner.h"

namespace reprise {

// Runs the execution's suites, each with the harness of its own runner.
std::unique_ptr<Runner> MakeSuiteRunner(Workspace& workspace);

}  // namespace reprise
