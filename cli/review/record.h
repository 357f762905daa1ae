#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "proto/trace.pb.h"

namespace reprise {

std::vector<Setting> RecordSettings();

// Runs the invocation's command here, as the user would, and writes the trace.
// After an error, the old trace is as it was.
absl::StatusOr<pb::RecordReport> Record(const Invocation& invocation,
                                        const UserRepository& repository);

std::string Render(const pb::RecordReport& report);

}  // namespace reprise
