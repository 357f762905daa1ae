#pragma once

#include "absl/status/statusor.h"
#include "proto/service.pb.h"
#include "proto/slot.pb.h"

namespace reprise {

// Makes the one run of `lease` in a slot that shares this process's terminal.
absl::StatusOr<pb::Run> RunInForeground(pb::SlotConfig config,
                                        const pb::Lease& lease);

}  // namespace reprise
