#pragma once

#include <stop_token>

#include "absl/status/statusor.h"
#include "common/process/process.h"

namespace reprise {

// RunTool for a server: the tool has no terminal, and is killed with its
// children after `seconds`, after 256 MiB of output, or on `stop`, which gives
// kCancelled.
absl::StatusOr<Finished> RunLimited(Command command, absl::string_view input,
                                    double seconds,
                                    const std::stop_token& stop);

// Sleeps. Gives kCancelled as soon as `stop` is requested.
absl::Status Pause(double seconds, const std::stop_token& stop);

}  // namespace reprise
