#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coordinator/verdicts/series.h"

// How well each statistic tells a known slowdown from noise on the machines
// that made the runs. Ratios, thresholds and shares are fractions: 0.1 is 10%.

namespace reprise {

// The rounds of one comparison. Windows do not overlap.
inline constexpr int kCalibrationWindow = 20;
inline constexpr std::array kCalibrationThresholds = {0.015, 0.05, 0.1, 0.2};

// Some work, against the same with more of it on head. Only rounds in which
// both runs passed are used.
struct Workload {
  std::string work;
  int extra_percent = 0;  // 0 is the unchanged control.
  Series rounds;
};

enum class Statistic {
  kMinimum,
  kMedian,
  kMean,
  kTrimmedMean,  // Without the fastest and the slowest fifth.
  // The verdict of an adaptive sweep of this one test. It starts at each window
  // and reads on for as many rounds as it wants, so comparisons may overlap.
  // Unlike the others it has the 10 ms floor, so it misses more in shorter
  // work.
  kOwnRule,
};

struct Errors {
  int count = 0;
  int comparisons = 0;
  // For kOwnRule: further comparisons, which the rounds ran out on.
  int undecided = 0;
};

struct Misses {
  int extra_percent = 0;
  Errors errors;
};

struct ThresholdErrors {
  double threshold = 0;
  Errors false_alarms;         // On the control.
  std::vector<Misses> misses;  // For each slowdown above the threshold.
  double mean_rounds = 0;      // That a comparison of the control took.
};

struct StatisticErrors {
  Statistic statistic = Statistic::kMinimum;
  // The root mean square of how far the control's ratio strays from 1 (as a
  // logarithm) in a window. Absent for kOwnRule, and without a whole window.
  std::optional<double> spread;
  std::vector<ThresholdErrors> thresholds;
};

// The least of 0.5, 1, 2, 3, 5, 10, 20, 30, 50 and 100% that kOwnRule finds
// nine times in ten, with at most 1% of false alarms, when the control's head
// times are stretched by it.
struct SmallestSlowdown {
  double slowdown = 0;
  double threshold = 0;  // The setting that finds it.
};

struct WorkCalibration {
  std::string work;
  // These five describe the control, and are zero or absent without one.
  int rounds = 0;
  double median_seconds = 0;
  bool cpu_bound = false;
  double outlier_share = 0;  // Runs over 1.5 times their agent's median.
  std::optional<SmallestSlowdown> smallest;
  std::vector<StatisticErrors> statistics;  // In the order of the enum.
};

// One entry for each work, in the order of first mention. Every figure is
// finite.
std::vector<WorkCalibration> Calibrate(std::span<const Workload> workloads);

}  // namespace reprise
