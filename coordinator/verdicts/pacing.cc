#include "coordinator/verdicts/pacing.h"

#include <algorithm>

namespace reprise {
namespace {

constexpr int kNeverPassingRounds = 10;
constexpr int kMixedRounds = 40;
constexpr double kMostRounds = 10'000'000;

// The time in a test's own runs that its first rounds, and all of its rounds,
// should take.
constexpr double kSecondsToStart = 60;
constexpr double kSecondsToSettle = 30 * 60;

// The rounds that fit in `seconds`, kept between `least` and `most`.
int Affordable(const Counts& counts, double seconds, int least, int most) {
  const double fit =
      seconds * static_cast<double>(counts.rounds) / counts.seconds;
  return static_cast<int>(std::clamp<double>(fit, least, most));
}

}  // namespace

int LeastRounds(const Counts& counts) {
  if (counts.base.Mixed() || counts.head.Mixed()) return kMixedRounds;
  return Affordable(counts, kSecondsToStart, kPlainRounds,
                    counts.head.passes > 0 ? kFullRounds : kNeverPassingRounds);
}

int WantedRounds(const Counts& counts, const Need& need) {
  if (counts.rounds < kPlainRounds) return kPlainRounds;
  if (counts.rounds < need.least) return need.least;

  const auto rounds = static_cast<double>(counts.rounds);
  double wanted = rounds;
  if (need.cap > 0) {
    // About a quarter more, in fives: few stages, and little overshoot.
    const int64_t step = 5 * std::max<int64_t>(counts.rounds / 20, 1);
    wanted = std::min<double>(
        rounds + static_cast<double>(step),
        Affordable(counts, kSecondsToSettle, kMixedRounds, need.cap));
  }
  if (need.rule_out > 0 && need.rule_out < 1) {
    // No more than doubled, since one failure ends the attempt.
    const double missing = PassesToRuleOut(need.rule_out) -
                           static_cast<double>(counts.head.passes);
    wanted = std::max(wanted, rounds + std::min(missing, rounds));
  }
  return static_cast<int>(std::min(wanted, kMostRounds));
}

}  // namespace reprise
