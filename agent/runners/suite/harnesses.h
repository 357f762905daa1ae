#pragma once

#include <memory>

#include "agent/runners/suite/harness.h"

// Each is defined in the folder of its runner.

namespace reprise {

std::unique_ptr<Harness> MakeCargoHarness(Workspace& workspace, uint32_t suite);
std::unique_ptr<Harness> MakeGoHarness(Workspace& workspace, uint32_t suite);
std::unique_ptr<Harness> MakeGtestHarness(Workspace& workspace, uint32_t suite);
std::unique_ptr<Harness> MakeJunitHarness(Workspace& workspace, uint32_t suite);
// For Jest and Vitest.
std::unique_ptr<Harness> MakeNodeHarness(Workspace& workspace, uint32_t suite);

}  // namespace reprise
