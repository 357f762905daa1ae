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

struct AgentTimes {
  std::vector<double> base;
  std::vector<double> head;
};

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
Ratio WithPairedInterval(double value, std::vector<double> ratios) {
  const int64_t outside = OutsideMedianInterval(ratios.size());
  if (outside < 0) return {value, std::nullopt, std::nullopt};
  std::ranges::sort(ratios);
  return WithInterval(value, ratios.begin()[outside], ratios.rbegin()[outside]);
}

}  // namespace

double Median(std::span<const double> sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

std::optional<Ratios> CompareTimes(Series rounds) {
  std::map<uint32_t, AgentTimes> agents;
  std::vector<double> paired;
  for (const auto& [base, head, agent] : rounds) {
    AgentTimes& times = agents[agent];
    if (Passed(base)) times.base.push_back(Seconds(base));
    if (Passed(head)) times.head.push_back(Seconds(head));
    if (Passed(base) && Passed(head)) {
      paired.push_back(Seconds(head) / Seconds(base));
    }
  }

  Pool p50, min, min_low, min_high, base_min, base_p50;
  for (auto& [agent, times] : agents) {
    auto& [base, head] = times;
    const size_t weight = std::min(base.size(), head.size());
    if (weight == 0) continue;
    std::ranges::sort(base);
    std::ranges::sort(head);
    p50.Add(Median(head) / Median(base), weight);
    min.Add(head[0] / base[0], weight);
    base_min.Add(base[0], weight);
    base_p50.Add(Median(base), weight);
    const auto base_bound = BoundOnMinimum(base, head.size());
    const auto head_bound = BoundOnMinimum(head, base.size());
    if (base_bound && head_bound) {
      min_low.Add(head[0] / *base_bound, weight);
      min_high.Add(*head_bound / base[0], weight);
    }
  }
  if (min.weight() == 0) return std::nullopt;

  return Ratios{
      .p50 = WithPairedInterval(p50.Middle(), std::move(paired)),
      .min =
          2 * min_low.weight() > min.weight()
              ? WithInterval(min.Middle(), min_low.Middle(), min_high.Middle())
              : Ratio{min.Middle(), std::nullopt, std::nullopt},
      .base_min_seconds = base_min.Middle(),
      .base_p50_seconds = base_p50.Middle(),
  };
}

}  // namespace reprise
