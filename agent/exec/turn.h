#pragma once

#include "absl/status/statusor.h"
#include "agent/exec/supervisor.h"
#include "common/base/fd.h"
#include "common/base/files.h"

namespace reprise {

// Locks between the slots of a machine, whichever agent or command they belong
// to. Each lasts as long as its descriptor. A waiter goes before a newcomer.

// One of `places` places.
absl::StatusOr<Fd> TakePlace(Supervisor& supervisor, const Path& file,
                             unsigned places);

// The right to run beside others, or with `exclusive`, alone.
absl::StatusOr<Fd> TakeTurn(Supervisor& supervisor, const Path& file,
                            bool exclusive);

// Whether another slot has a turn from the same file.
bool HasCompany(const Fd& turn);

}  // namespace reprise
