#pragma once

#include <memory>

#include "agent/runners/runner.h"

namespace reprise {

// The folder of the tree in which the client puts the trace: files of whole
// lines, whose names are numbers of one width, and the user's codecs.
inline constexpr const char* kTraceFolder = ".reprise-trace";

// Replays that trace as one test, which fails on the first difference. The
// execution's only argument is the trace's name.
std::unique_ptr<Runner> MakeTraceRunner(Workspace& workspace);

}  // namespace reprise
