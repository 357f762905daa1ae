#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/strategies/experiment.h"

namespace reprise {

struct Disagreement {
  // On all agents together. Zero if there is only one.
  uint32_t runs = 0;
  // An agent on which the test passes most, and its result there.
  std::string home;
  Cell usual;
  // The agents that give another result.
  std::vector<std::string> odd;
  Experiment::Finding finding;
};

// Runs `test` on each agent, under the conditions of `control`. Nullopt while
// runs are missing.
std::optional<Disagreement> CompareAgents(const Results& results,
                                          Trials& trials, uint32_t test,
                                          const pb::Trial& control);

}  // namespace reprise
