#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/submission.h"

namespace reprise {

// The text of the work tree's freeze file; empty if there is none.
absl::StatusOr<std::string> ReadFreezeFile(const Path& root);

// Those of the work tree, as they stand today.
absl::StatusOr<std::vector<pb::Freeze>> ReadFreezes(const Path& root);

// Adds to the review head's freezes, and what the change does to them and to
// reprise.toml. The trees must be taken.
absl::Status AddFreezes(const Settings& settings, Submission& submission);

}  // namespace reprise
