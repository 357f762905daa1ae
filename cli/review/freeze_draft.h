#pragma once

#include "absl/status/status.h"
#include "cli/source/git.h"
#include "common/config/settings.h"
#include "proto/review.pb.h"

namespace reprise {

// Fills in a freeze that has its test, or renews one: from the flags of `freeze
// add`, else from what it has, git's settings and the last sweep of its test.
absl::Status CompleteFreeze(const Settings& settings,
                            const UserRepository& repository,
                            pb::Freeze& freeze);

}  // namespace reprise
