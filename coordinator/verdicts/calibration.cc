#include "coordinator/verdicts/calibration.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>

#include "coordinator/verdicts/judge.h"
#include "coordinator/verdicts/ratios.h"
#include "coordinator/verdicts/speed.h"

namespace reprise {
namespace {

constexpr size_t kWindow = kCalibrationWindow;
constexpr double kOutlier = 1.5;

// One work's passing rounds, by extra percent.
using Variants = std::map<int, std::vector<Pair>>;

double Mean(std::span<const double> sorted) {
  return std::reduce(sorted.begin(), sorted.end()) /
         static_cast<double>(sorted.size());
}

double TrimmedMean(std::span<const double> sorted) {
  const size_t fifth = sorted.size() / 5;
  return Mean(sorted.subspan(fifth, sorted.size() - 2 * fifth));
}

struct Method {
  Statistic statistic;
  Summary summary;  // Null for kOwnRule.
};
constexpr std::array<Method, 5> kMethods = {{
    {Statistic::kMinimum, Minimum},
    {Statistic::kMedian, Median},
    {Statistic::kMean, Mean},
    {Statistic::kTrimmedMean, TrimmedMean},
    {Statistic::kOwnRule, nullptr},
}};

// What a method said of the windows of one series.
struct Calls {
  int slower = 0;
  int made = 0;
  int undecided = 0;
  double rounds = 0;  // Of the calls that were made.

  void Add(bool is_slower, size_t rounds_used) {
    slower += is_slower;
    ++made;
    rounds += static_cast<double>(rounds_used);
  }
};

std::vector<double> WindowRatios(Series rounds, Summary summary) {
  std::vector<double> ratios;
  for (; rounds.size() >= kWindow; rounds = rounds.subspan(kWindow)) {
    ratios.push_back(PooledRatio(TimesByAgent(rounds.first(kWindow)), summary));
  }
  return ratios;
}

void Sweep(Series rounds, double threshold, Calls& calls) {
  for (size_t used = kWindow; used <= rounds.size();) {
    const Subject subject = {rounds.first(used)};
    const Judgement judgement =
        Judge({&subject, 1}, {.threshold = threshold})[0];
    const auto wanted = static_cast<size_t>(judgement.wanted_rounds);
    if (wanted <= used) {
      calls.Add(judgement.verdict == Verdict::kSlower, used);
      return;
    }
    used = wanted;
  }
  ++calls.undecided;
}

Calls Call(Series rounds, Summary summary, double threshold) {
  Calls calls;
  if (summary != nullptr) {
    for (const double ratio : WindowRatios(rounds, summary)) {
      calls.Add(ratio > 1 + threshold, kWindow);
    }
    return calls;
  }
  for (; rounds.size() >= kWindow; rounds = rounds.subspan(kWindow)) {
    Sweep(rounds, threshold, calls);
  }
  return calls;
}

ThresholdErrors CountErrors(const Variants& variants, Summary summary,
                            double threshold) {
  ThresholdErrors errors;
  errors.threshold = threshold;
  for (const auto& [extra_percent, rounds] : variants) {
    if (extra_percent == 0) {
      const Calls calls = Call(rounds, summary, threshold);
      errors.false_alarms = {calls.slower, calls.made, calls.undecided};
      errors.mean_rounds = calls.rounds / std::max(calls.made, 1);
    } else if (extra_percent / 100.0 > threshold) {
      const Calls calls = Call(rounds, summary, threshold);
      errors.misses.push_back(
          {extra_percent,
           {calls.made - calls.slower, calls.made, calls.undecided}});
    }
  }
  return errors;
}

std::optional<double> Spread(Series control, Summary summary) {
  if (summary == nullptr || control.size() < kWindow) return std::nullopt;
  std::vector<double> squares = WindowRatios(control, summary);
  for (double& value : squares) value = std::pow(std::log(value), 2);
  return std::sqrt(Mean(squares));
}

double OutlierShare(Series control) {
  double outliers = 0;
  for (const AgentTimes& times : TimesByAgent(control)) {
    std::vector<double> both;
    std::ranges::merge(times.base, times.head, std::back_inserter(both));
    const auto first = std::ranges::upper_bound(both, kOutlier * Median(both));
    outliers += static_cast<double>(both.end() - first);
  }
  return outliers / (2 * static_cast<double>(control.size()));
}

std::optional<SmallestSlowdown> FindSmallest(Series control, double seconds) {
  for (const double slowdown :
       {0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0}) {
    // Half of the slowdown, also where the floor applies.
    const double threshold =
        slowdown / 2 * std::min(seconds / kFloorSeconds, 1.0);
    std::vector<Pair> stretched(control.begin(), control.end());
    for (Pair& pair : stretched) {
      pair.head.wall *= static_cast<float>(1 + slowdown);
      pair.head.cpu *= static_cast<float>(1 + slowdown);
    }
    const Calls found = Call(stretched, nullptr, threshold);
    if (found.made <= found.undecided || found.slower < 0.9 * found.made)
      continue;
    const Calls alarms = Call(control, nullptr, threshold);
    if (alarms.slower <= 0.01 * alarms.made) {
      return SmallestSlowdown{slowdown, threshold};
    }
  }
  return std::nullopt;
}

void Describe(const Variants& variants, WorkCalibration& work) {
  const Series control = variants.contains(0) ? variants.at(0) : Series();
  const Speed speed = CompareSpeed(control, /*threshold=*/0, /*risk=*/0);
  if (speed.ratios) {
    work.rounds = static_cast<int>(control.size());
    work.median_seconds = speed.ratios->base_p50_seconds;
    work.cpu_bound = speed.cpu_bound;
    work.outlier_share = OutlierShare(control);
    work.smallest = FindSmallest(control, speed.ratios->base_min_seconds);
  }
  for (const auto& [statistic, summary] : kMethods) {
    StatisticErrors& errors = work.statistics.emplace_back();
    errors.statistic = statistic;
    errors.spread = Spread(control, summary);
    for (const double threshold : kCalibrationThresholds) {
      errors.thresholds.push_back(CountErrors(variants, summary, threshold));
    }
  }
}

}  // namespace

std::vector<WorkCalibration> Calibrate(std::span<const Workload> workloads) {
  std::vector<WorkCalibration> works;
  std::map<std::string, Variants> variants;
  for (const auto& [work, extra_percent, rounds] : workloads) {
    if (!variants.contains(work)) works.emplace_back().work = work;
    std::ranges::copy_if(
        rounds, std::back_inserter(variants[work][extra_percent]), BothPassed);
  }
  for (WorkCalibration& work : works) Describe(variants[work.work], work);
  return works;
}

}  // namespace reprise
