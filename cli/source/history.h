#pragma once

#include "absl/status/status.h"
#include "cli/source/git.h"
#include "proto/spec.pb.h"

namespace reprise {

// Adds what `git describe` needs to name the source's commit as it does here:
// the commits back to the nearest release tag, and their tags.
absl::Status AddHistory(const UserRepository& repository, ObjectStore& store,
                        pb::Source& source);

}  // namespace reprise
