#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "proto/trace.pb.h"

namespace reprise {

std::vector<Setting> ReplaySettings();

// Replays `trace`, which is relative to the root, as a gate of one run. The
// work tree's trace counts, also if git ignores it and head is a commit; only
// without one does head's own. `content`, if given, is a file to read in its
// place. Of `invocation`, only the ReplaySettings are used.
absl::StatusOr<pb::ReplayReport> Replay(const Invocation& invocation,
                                        const std::string& trace,
                                        const Path& content = {});

// One line.
std::string ReplaySummary(const pb::ReplayReport& report);
std::string Render(const pb::ReplayReport& report);

}  // namespace reprise
