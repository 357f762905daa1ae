#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/git.h"
#include "common/config/settings.h"
#include "proto/scan.pb.h"

namespace reprise {

// The user's rules and classifier. `base` and `head` are not among them.
std::vector<Setting> ScanSettings();

// Scans the change from the merge base with `base` to `head`. A classifier that
// fails gives a notice on stderr, and hits without labels.
absl::StatusOr<pb::ScanReport> ScanChange(const UserRepository& repository,
                                          const Settings& settings);

}  // namespace reprise
