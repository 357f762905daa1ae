#include "coordinator/nightly/pool.h"

#include "coordinator/strategies/calibration_strategy.h"

namespace reprise {
namespace {

constexpr size_t kMaxTimings = 200'000;

Sample Passing(double wall, double cpu) {
  return {Outcome::kPass, false, static_cast<float>(wall),
          static_cast<float>(cpu)};
}

}  // namespace

void CalibrationPool::Add(const pb::Report& report) {
  for (const pb::Timing& it : report.timings()) {
    // On another night a machine counts as another, so that only ratios mix.
    pairs_[{it.work(), it.extra_percent()}].push_back(
        {Passing(it.base_wall(), it.base_cpu()),
         Passing(it.head_wall(), it.head_cpu()), agents_ + it.agent()});
  }
  agents_ += report.agents_size();
  timings_ += report.timings_size();
}

bool CalibrationPool::full() const { return timings_ >= kMaxTimings; }

pb::CalibrationReport CalibrationPool::Judge() const {
  std::vector<Workload> workloads;
  workloads.reserve(pairs_.size());
  for (const auto& [work, pairs] : pairs_)
    workloads.push_back({work.first, static_cast<int>(work.second), pairs});
  return CalibrationOf(workloads);
}

}  // namespace reprise
