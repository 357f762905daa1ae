#include "coordinator/strategies/tally.h"

#include <algorithm>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"

namespace reprise {
namespace {

constexpr size_t kFailureKinds = 3;

// To the nanosecond, so that JSON shows no noise from single precision.
double Tidy(double seconds) { return std::round(seconds * 1e9) / 1e9; }

}  // namespace

pb::Tally TallyOf(const Results& results, const Rounds& rounds,
                  std::span<const uint32_t> which, uint32_t arm) {
  pb::Tally tally;
  std::vector<double> walls;
  std::vector<double> cpus;
  absl::flat_hash_set<uint64_t> fingerprints;
  std::map<uint32_t, pb::Failure> kinds;
  for (const uint32_t round : which) {
    const Cell& cell = rounds.at(round, arm);
    if (cell.sample.outcome == Outcome::kAbsent) continue;
    tally.set_runs(tally.runs() + 1);
    tally.set_retried(tally.retried() + (cell.sample.retried ? 1 : 0));
    fingerprints.insert(cell.fingerprint);
    if (cell.peak_memory_bytes > tally.peak_memory_bytes()) {
      tally.set_peak_memory_bytes(cell.peak_memory_bytes);
    }
    if (cell.sample.outcome == Outcome::kPass) {
      walls.push_back(cell.sample.wall);
      cpus.push_back(cell.sample.cpu);
    } else if (cell.sample.outcome == Outcome::kSkip) {
      tally.set_skips(tally.skips() + 1);
      tally.set_skip_reason(results.summary(cell));
    } else {
      tally.set_failures(tally.failures() + 1);
      pb::Failure& kind = kinds[cell.summary];
      kind.set_count(kind.count() + 1);
      if (kind.count() > 1) continue;
      kind.set_summary(results.summary(cell));
      kind.set_fingerprint(absl::StrFormat("%016x", cell.fingerprint));
      kind.set_round(round);
      kind.set_seed(cell.seed);
    }
  }
  tally.set_passes(walls.size());
  tally.set_distinct_fingerprints(fingerprints.size());
  if (!walls.empty()) {
    tally.set_min_seconds(Tidy(std::ranges::min(walls)));
    tally.set_max_seconds(Tidy(std::ranges::max(walls)));
    tally.set_p50_seconds(Tidy(boost::math::statistics::median(walls)));
    tally.set_p50_cpu_seconds(Tidy(boost::math::statistics::median(cpus)));
  }
  auto& common = *tally.mutable_failure_kinds();
  for (auto& [summary, kind] : kinds) common.Add(std::move(kind));
  std::sort(common.begin(), common.end(),
            [](const pb::Failure& a, const pb::Failure& b) {
              return std::pair(b.count(), a.round()) <
                     std::pair(a.count(), b.round());
            });
  while (static_cast<size_t>(common.size()) > kFailureKinds)
    common.RemoveLast();
  return tally;
}

}  // namespace reprise
