#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/schedule.pb.h"

namespace reprise {

struct FollowUpSteps {
  // From the client's words to a sweep's id, and from that to its report.
  std::function<absl::StatusOr<std::string>(const std::vector<std::string>&)>
      submit;
  std::function<absl::StatusOr<pb::Report>(const std::string&)> await;
  // Puts the night on disk.
  std::function<absl::Status()> save;
};

// Runs the `bisect` and `explain` that the schedule asks for on the night's
// first few findings, and writes what comes of them into those. One that fails
// leaves a note; only `save` gives an error.
absl::Status FollowUp(const pb::Schedule& schedule, pb::Night& night,
                      const FollowUpSteps& steps);

}  // namespace reprise
