#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/nightly/clone.h"
#include "proto/schedule.pb.h"

// From a schedule to a clone that the client can work in, and its words.

namespace reprise {

// Fetches, and gives the night its commit and base unless it has them.
// `last_commit` is that of the last night that ran. Then puts the commit's
// files, settings and baseline where the client reads them. For a night that
// is following up, it also fetches what a bisection needs.
absl::Status Furnish(Clone& clone, const pb::Schedule& schedule,
                     const std::vector<std::string>& submodules,
                     const std::string& last_commit, pb::Night& night);

std::vector<std::string> NightWords(const pb::Schedule& schedule,
                                    const pb::Night& night);
std::vector<std::string> BisectWords(const pb::Schedule& schedule,
                                     const pb::Night& night,
                                     const std::string& test);
std::vector<std::string> ExplainWords(const pb::Schedule& schedule,
                                      const pb::Night& night,
                                      const std::string& test);

}  // namespace reprise
