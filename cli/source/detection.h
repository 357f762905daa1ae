#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/git.h"
#include "proto/spec.pb.h"

namespace reprise {

// The suites that the work tree's test files belong to, each with its runner
// and folder. Only files at or under `starts` count, and, unless it is empty,
// only those of `runner`. A plain Python project costs no more than a few
// stats.
absl::StatusOr<std::vector<pb::Suite>> DetectSuites(
    const UserRepository& repository, const std::vector<std::string>& starts,
    const std::string& runner);

}  // namespace reprise
