#include "coordinator/verdicts/ratios.h"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

namespace reprise {
namespace {

constexpr double kTail = 0.025;  // On each side of a 95% interval.

// One figure from each agent.
class Pool {
 public:
  void Add(double value, size_t weight) {
    values_.emplace_back(value, weight);
    weight_ += weight;
  }

  size_t weight() const { return weight_; }

  // The weighted median. The pool must not be empty.
  double Middle() {
    std::ranges::sort(values_);
    size_t i = 0;
    size_t passed = values_[0].second;
    while (2 * passed < weight_) passed += values_[++i].second;
    return 2 * passed == weight_
               ? std::sqrt(values_[i].first * values_[i + 1].first)
               : values_[i].first;
  }

 private:
  std::vector<std::pair<double, size_t>> values_;
  size_t weight_ = 0;
};

// The first of `own` (ascending) that is unlikely to precede all of `others`
// runs from the same distribution; nullopt if the runs are too few.
std::optional<double> BoundOnMinimum(std::span<const double> own,
                                     size_t others) {
  double chance = 1;
  for (size_t i = 0; i < own.size(); ++i) {
    const auto left = static_cast<double>(own.size() - i);
    chance *= left / (left + static_cast<double>(others));
    if (chance <= kTail) return own[i];
  }
  return std::nullopt;
}

// How many values at each end of a sample lie outside the interval for its
// median, by the sign test; negative if the sample is too small for one.
int64_t OutsideMedianInterval(size_t size) {
  if (size == 0) return -1;
  const auto n = static_cast<double>(size);
  const boost::math::binomial coin(n, 0.5);
  // Start from the normal approximation, which is never too low.
  double outside = std::floor(n / 2 - 0.98 * std::sqrt(n));
  while (outside >= 0 && cdf(coin, outside) > kTail) --outside;
  return static_cast<int64_t>(outside);
}

Ratio WithInterval(double value, double low, double high) {
  return {value, std::min(low, value), std::max(high, value)};
}

// The interval comes from the single rounds' ratios, since pairing cancels most
// of the machine's drift.
Ratio RatioOfMedians(std::span<const AgentTimes> agents, Series rounds) {
  const double value = PooledRatio(agents, Median);
  std::vector<double> ratios;
  for (const Pair& pair : rounds) {
    if (BothPassed(pair))
      ratios.push_back(Seconds(pair.head) / Seconds(pair.base));
  }
  const int64_t outside = OutsideMedianInterval(ratios.size());
  if (outside < 0) return {value, std::nullopt, std::nullopt};
  std::ranges::sort(ratios);
  return WithInterval(value, ratios.begin()[outside], ratios.rbegin()[outside]);
}

// It has an interval if most runs are on agents that have enough for one.
Ratio RatioOfMinima(std::span<const AgentTimes> agents) {
  const double value = PooledRatio(agents, Minimum);
  Pool low, high;
  size_t weight = 0;
  for (const AgentTimes& times : agents) {
    weight += times.Weight();
    const auto base_bound = BoundOnMinimum(times.base, times.head.size());
    const auto head_bound = BoundOnMinimum(times.head, times.base.size());
    if (!base_bound || !head_bound) continue;
    low.Add(times.head[0] / *base_bound, times.Weight());
    high.Add(*head_bound / times.base[0], times.Weight());
  }
  if (2 * low.weight() <= weight) return {value, std::nullopt, std::nullopt};
  return WithInterval(value, low.Middle(), high.Middle());
}

double PooledBase(std::span<const AgentTimes> agents, Summary summary) {
  Pool pool;
  for (const AgentTimes& times : agents) {
    pool.Add(summary(times.base), times.Weight());
  }
  return pool.Middle();
}

}  // namespace

std::optional<Ratios> CompareTimes(Series rounds) {
  const std::vector<AgentTimes> agents = TimesByAgent(rounds);
  if (agents.empty()) return std::nullopt;
  return Ratios{.p50 = RatioOfMedians(agents, rounds),
                .min = RatioOfMinima(agents),
                .base_min_seconds = PooledBase(agents, Minimum),
                .base_p50_seconds = PooledBase(agents, Median)};
}

std::vector<AgentTimes> TimesByAgent(Series rounds) {
  std::map<uint32_t, AgentTimes> all;
  for (const auto& [base, head, agent] : rounds) {
    AgentTimes& times = all[agent];
    if (Passed(base)) times.base.push_back(Seconds(base));
    if (Passed(head)) times.head.push_back(Seconds(head));
  }
  std::vector<AgentTimes> agents;
  for (auto& [agent, times] : all) {
    if (times.Weight() == 0) continue;
    std::ranges::sort(times.base);
    std::ranges::sort(times.head);
    agents.push_back(std::move(times));
  }
  return agents;
}

double Minimum(std::span<const double> sorted) { return sorted.front(); }

double Median(std::span<const double> sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

double PooledRatio(std::span<const AgentTimes> agents, Summary summary) {
  Pool pool;
  for (const AgentTimes& times : agents) {
    pool.Add(summary(times.head) / summary(times.base), times.Weight());
  }
  return pool.Middle();
}

}  // namespace reprise
