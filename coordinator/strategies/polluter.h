#pragma once

#include <optional>
#include <vector>

#include "coordinator/strategies/experiment.h"

namespace reprise {

struct Pollution {
  // The fewest tests found that change the result by running first. None if no
  // order does.
  std::vector<uint32_t> tests;
  Experiment::Finding finding;
  // Further tests, each of which does so by itself. There may be more.
  std::vector<uint32_t> others;
  // How many orders were tried.
  uint32_t orders = 0;
};

// Looks among the listed tests, the nearest to `victim` first. Nullopt while
// runs are missing.
std::optional<Pollution> FindPolluter(const Results& results, uint32_t victim,
                                      Experiment& experiment, bool exclusive);

}  // namespace reprise
