#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "coordinator/verdicts/judge.h"
#include "coordinator/verdicts/series.h"

namespace reprise {

// The times of passing runs, compared on each agent and then pooled by a median
// in which an agent weighs as much as it has runs to compare.
struct Ratios {
  Ratio p50;
  Ratio min;
  double base_min_seconds = 0;
  double base_p50_seconds = 0;
};

// Returns nullopt unless some agent has a passing run of each arm.
std::optional<Ratios> CompareTimes(Series rounds);

// One agent's times of passing runs: ascending, and neither list empty.
struct AgentTimes {
  std::vector<double> base;
  std::vector<double> head;

  size_t Weight() const { return std::min(base.size(), head.size()); }
};
std::vector<AgentTimes> TimesByAgent(Series rounds);

// A statistic of times that are in ascending order and not empty.
using Summary = double (*)(std::span<const double> sorted);
double Minimum(std::span<const double> sorted);
double Median(std::span<const double> sorted);

// Head's statistic over base's, pooled. There must be at least one agent.
double PooledRatio(std::span<const AgentTimes> agents, Summary summary);

}  // namespace reprise
