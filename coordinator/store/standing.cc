#include "coordinator/store/standing.h"

#include <algorithm>
#include <boost/math/distributions/hypergeometric.hpp>
#include <cmath>
#include <span>

namespace reprise {
namespace {

// That a steady test is taken to have changed, in each direction.
constexpr double kRisk = 0.025;
constexpr double kNormalQuantile = 1.959964;

// The runs of one commit, or of several.
struct Pool {
  uint32_t passes = 0;
  uint32_t failures = 0;
  int64_t origin = 0;
  int64_t first_failing_arm = 0;

  uint32_t runs() const { return passes + failures; }
  Pool Without(const Pool& part) const {
    return {passes - part.passes, failures - part.failures};
  }
  template <typename Part>
  void Add(const Part& part) {
    passes += part.passes;
    failures += part.failures;
  }
  double LogLikelihood() const {
    double sum = 0;
    for (const double count : {passes, failures})
      sum += count > 0 ? count * std::log(count / runs()) : 0;
    return sum;
  }
};

// `points` are in the order of their commits.
std::vector<Pool> PoolByCommit(const std::vector<HistoryPoint>& points) {
  std::vector<Pool> commits;
  for (const HistoryPoint& point : points) {
    if (point.passes + point.failures == 0) continue;
    if (commits.empty() || commits.back().origin != point.origin)
      commits.push_back({.origin = point.origin});
    if (commits.back().failures == 0)
      commits.back().first_failing_arm = point.arm;
    commits.back().Add(point);
  }
  return commits;
}

struct Change {
  size_t at = 0;  // The first commit after it.
  bool worse = false;
};

// The likeliest place for a change of rate, if Fisher's exact test shows one
// there, allowing for the number of places.
std::optional<Change> FindChange(std::span<const Pool> commits) {
  Pool all;
  for (const Pool& commit : commits) all.Add(commit);
  if (commits.size() < 2 || all.passes == 0 || all.failures == 0)
    return std::nullopt;
  Change change;
  Pool earlier;
  Pool before;
  double best = -HUGE_VAL;
  for (size_t at = 1; at < commits.size(); ++at) {
    earlier.Add(commits[at - 1]);
    const double fit =
        earlier.LogLikelihood() + all.Without(earlier).LogLikelihood();
    if (fit <= best) continue;
    best = fit;
    before = earlier;
    change.at = at;
  }
  const Pool after = all.Without(before);
  change.worse = uint64_t{after.failures} * before.runs() >
                 uint64_t{before.failures} * after.runs();
  const Pool& better = change.worse ? before : after;
  const double chance =
      cdf(boost::math::hypergeometric(all.failures, better.runs(), all.runs()),
          better.failures);
  if (chance * static_cast<double>(commits.size() - 1) > kRisk)
    return std::nullopt;
  return change;
}

// `commits` are those since the last change, and `points` include theirs.
pb::Standing StandingOf(std::span<const Pool> commits,
                        const std::vector<HistoryPoint>& points) {
  pb::Standing standing;
  std::vector<double> times;
  for (const HistoryPoint& point : points) {
    if (!commits.empty() && point.origin < commits.front().origin) continue;
    standing.set_points(standing.points() + 1);
    standing.set_passes(standing.passes() + point.passes);
    standing.set_failures(standing.failures() + point.failures);
    if (point.passes > 0) times.push_back(point.p50_seconds);
  }
  SetPassRate(standing);
  if (!times.empty()) {
    const auto middle = times.begin() + std::ssize(times) / 2;
    std::ranges::nth_element(times, middle);
    standing.set_p50_seconds(*middle);
  }
  uint32_t strays = 0;
  for (const Pool& commit : commits)
    strays += std::min(commit.passes, commit.failures);
  if (commits.empty() || commits.back().origin != points.back().origin) {
    standing.set_state(pb::Standing::skipped);
  } else if (strays > 0) {
    standing.set_state(pb::Standing::flaky);
    standing.set_flakiness(
        ShareInterval(strays, standing.passes() + standing.failures()).low());
  } else if (commits.back().failures > 0) {
    standing.set_state(pb::Standing::broken);
  }
  return standing;
}

}  // namespace

pb::Interval ShareInterval(uint64_t count, uint64_t total) {
  const auto k = static_cast<double>(count);
  const auto n = static_cast<double>(total);
  const double z2 = kNormalQuantile * kNormalQuantile;
  const double middle = k + z2 / 2;
  const double reach = kNormalQuantile * std::sqrt(k * (n - k) / n + z2 / 4);
  pb::Interval interval;
  interval.set_low(count == 0 ? 0 : (middle - reach) / (n + z2));
  interval.set_high(count == total ? 1 : (middle + reach) / (n + z2));
  return interval;
}

Assessment Assess(std::vector<HistoryPoint> points) {
  std::ranges::sort(points, {}, [](const HistoryPoint& point) {
    return std::pair(point.origin, point.arm);
  });
  const std::vector<Pool> all = PoolByCommit(points);
  std::span<const Pool> commits = all;
  Assessment assessment;
  while (const std::optional<Change> change = FindChange(commits)) {
    if (change->worse) {
      // The best fit never puts a commit without failures first.
      assessment.rise = {commits[change->at - 1].origin,
                         commits[change->at].first_failing_arm};
    }
    commits = commits.subspan(change->at);
  }
  assessment.standing = StandingOf(commits, points);
  const pb::Standing::State state = assessment.standing.state();
  if (state != pb::Standing::flaky && state != pb::Standing::broken)
    assessment.rise.reset();
  return assessment;
}

}  // namespace reprise
