#pragma once

#include <string>

#include "absl/status/status.h"
#include "common/base/files.h"
#include "proto/scan.pb.h"

namespace reprise {

// Gives `report` as JSON to a shell command in `root`, and takes a label and a
// reason for each hit from its answer, and nothing else. An error changes
// nothing.
absl::Status Classify(const std::string& command, double seconds,
                      const Path& root, pb::ScanReport& report);

}  // namespace reprise
