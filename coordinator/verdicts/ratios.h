#pragma once

#include <optional>
#include <span>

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

// The median of values that are in ascending order and not empty.
double Median(std::span<const double> sorted);

}  // namespace reprise
