#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "proto/review.pb.h"

namespace reprise {

// Call it before reprise.toml is read, so that the variables go first.
void OfferGuardVariables(Settings& settings);

// Runs the budget, the determinism baseline and the replay, each where the
// repository sets it. One that cannot give a verdict has exit status 2; only an
// interrupt is an error.
absl::StatusOr<std::vector<pb::Guard>> RunGuards(
    const Invocation& invocation, const UserRepository& repository);

}  // namespace reprise
