#include "coordinator/strategies/calibration_strategy.h"

#include <algorithm>
#include <deque>

#include "absl/strings/str_cat.h"
#include "common/base/exit_status.h"
#include "coordinator/verdicts/calibration.h"

namespace reprise {
namespace {

using Out = pb::CalibrationReport;

const char* NameOf(Statistic statistic) {
  constexpr const char* kNames[] = {"minimum", "median", "mean", "trimmed mean",
                                    "reprise"};
  return kNames[static_cast<int>(statistic)];
}

void Copy(const Errors& errors, Out::Errors& out) {
  out.set_count(errors.count);
  out.set_comparisons(errors.comparisons);
  out.set_undecided(errors.undecided);
}

void Copy(const WorkCalibration& work, Out::Work& out) {
  out.set_name(work.work);
  out.set_rounds(work.rounds);
  out.set_p50_seconds(work.median_seconds);
  out.set_cpu_bound(work.cpu_bound);
  out.set_outlier_share(work.outlier_share);
  if (work.smallest) {
    out.set_smallest_slowdown(work.smallest->slowdown);
    out.set_smallest_slowdown_threshold(work.smallest->threshold);
  }
  for (const StatisticErrors& statistic : work.statistics) {
    Out::Statistic& scored = *out.add_statistics();
    scored.set_name(NameOf(statistic.statistic));
    if (statistic.spread) scored.set_spread(*statistic.spread);
    for (const ThresholdErrors& threshold : statistic.thresholds) {
      Out::Score& score = *scored.add_scores();
      score.set_threshold(threshold.threshold);
      Copy(threshold.false_alarms, *score.mutable_false_alarms());
      for (const Misses& misses : threshold.misses) {
        Copy(misses.errors, *score.add_misses());
        score.mutable_misses()->rbegin()->set_extra_percent(
            misses.extra_percent);
      }
    }
  }
}

void AddTimings(const Workload& workload, const std::vector<uint32_t>& rounds,
                pb::Report& report) {
  for (size_t i = 0; i < rounds.size(); ++i) {
    const Pair& pair = workload.rounds[i];
    if (pair.base.outcome != Outcome::kPass ||
        pair.head.outcome != Outcome::kPass)
      continue;
    pb::Timing& timing = *report.add_timings();
    timing.set_work(workload.work);
    timing.set_extra_percent(workload.extra_percent);
    timing.set_round(rounds[i]);
    timing.set_agent(pair.agent);
    timing.set_base_wall(pair.base.wall);
    timing.set_base_cpu(pair.base.cpu);
    timing.set_head_wall(pair.head.wall);
    timing.set_head_cpu(pair.head.cpu);
  }
}

class CalibrationStrategy : public Strategy {
 public:
  explicit CalibrationStrategy(pb::Calibration settings)
      : settings_(std::move(settings)) {}

  std::vector<Want> Plan(const Results& results) const override {
    std::vector<Want> wants;
    wants.reserve(results.tests());
    for (uint32_t test = 0; test < results.tests(); ++test) {
      wants.push_back({test, pb::MEASURE, settings_.runs()});
    }
    return wants;
  }

  void Conclude(const Results& results, pb::Report& report) const override {
    std::deque<std::vector<Pair>> series;
    std::vector<Workload> workloads;
    for (uint32_t test = 0; test < results.tests(); ++test) {
      const Rounds& rounds = results.rounds(test, pb::MEASURE);
      const std::vector<uint32_t> present = rounds.Present(/*gapless=*/false);
      for (int arm = 1; arm < settings_.extra_percent_size(); ++arm) {
        workloads.push_back(
            {results.test(test).name(),
             static_cast<int>(settings_.extra_percent(arm)),
             series.emplace_back(rounds.Pairs(present, 0, arm))});
        AddTimings(workloads.back(), present, report);
      }
    }
    const Out& out = *report.mutable_calibration() = CalibrationOf(workloads);
    if (std::ranges::none_of(out.works(), [](const Out::Work& work) {
          return work.rounds() >= kCalibrationWindow;
        })) {
      report.add_notes(
          absl::StrCat("Nothing passed in ", kCalibrationWindow,
                       " rounds, which is the least for one comparison."));
      report.mutable_summary()->set_exit_status(kExitUnsure);
    }
  }

 private:
  pb::Calibration settings_;
};

}  // namespace

pb::CalibrationReport CalibrationOf(std::span<const Workload> workloads) {
  Out out;
  out.set_window_rounds(kCalibrationWindow);
  for (const WorkCalibration& work : Calibrate(workloads))
    Copy(work, *out.add_works());
  return out;
}

std::unique_ptr<Strategy> MakeCalibrationStrategy(
    const pb::Calibration& settings) {
  return std::make_unique<CalibrationStrategy>(settings);
}

}  // namespace reprise
