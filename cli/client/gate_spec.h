#pragma once

#include <memory>

#include "cli/client/submission.h"

namespace reprise {

absl::Status ReadGate(const Settings& settings, bool is_command,
                      pb::Gate& gate);

// Reads the settings of `reprise gate`, and takes the snapshot.
absl::StatusOr<std::unique_ptr<Submission>> BeginGate(Invocation& invocation);

// Runs the command or the tests of a baseline against it, in its folder or else
// from the root. The invocation gives only where and how to run.
absl::StatusOr<pb::Report> GateAgainst(const Invocation& invocation,
                                       const Path& baseline);

}  // namespace reprise
