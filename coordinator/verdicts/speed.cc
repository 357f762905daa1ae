#include "coordinator/verdicts/speed.h"

#include <algorithm>

namespace reprise {
namespace {

bool Beyond(double slow, double fast, double threshold) {
  return slow - fast > threshold * std::max(fast, kFloorSeconds);
}

bool Busy(const Sample& run) { return 2.0 * run.cpu >= Seconds(run); }

// What speaks for one arm, the suspect, being slower than the other.
struct Case {
  Score pairs;
  Score twofold;
  double suspect_min;
  double other_min;
};

Claim Weigh(const Case& c, bool cpu_bound, double threshold, double risk) {
  if (c.twofold.Unanimous()) return Claim::kShown;
  // The minimum of a test that waits is luck, so there the pairs decide alone.
  if (c.pairs.MostlyWins()) {
    if (cpu_bound && !Beyond(c.suspect_min, c.other_min, threshold)) {
      return Claim::kOpen;
    }
    return Shows(c.pairs, risk) ? Claim::kShown : Claim::kLikely;
  }
  if (cpu_bound && !Beyond(c.suspect_min, c.other_min, threshold / 2)) {
    return Claim::kRuledOut;
  }
  // A slowdown clear of the threshold wins three pairs in five, or more.
  const Score majority = {c.pairs.wins, c.pairs.losses + c.pairs.ties};
  return RulesOut(majority, 0.2) ? Claim::kRuledOut : Claim::kOpen;
}

}  // namespace

bool Twofold(const Sample& run, const Sample& other) {
  // Times arrive as floats, in which 20 ms less 10 ms falls just short of 10
  // ms.
  constexpr double kRounding = 1e-7;
  return Seconds(run) - Seconds(other) + kRounding >=
         std::max(Seconds(other), kFloorSeconds);
}

Speed CompareSpeed(Series rounds, double threshold, double risk) {
  Speed speed;
  speed.ratios = CompareTimes(rounds);
  if (!speed.ratios) return speed;

  Score twofold;
  int64_t busy_pairs = 0;
  for (const Pair& pair : rounds) {
    if (!BothPassed(pair)) continue;
    const double base = Seconds(pair.base);
    const double head = Seconds(pair.head);
    speed.pairs.Add(Beyond(head, base, threshold),
                    Beyond(base, head, threshold));
    twofold.Add(Twofold(pair.head, pair.base), Twofold(pair.base, pair.head));
    busy_pairs += Busy(pair.base) && Busy(pair.head);
  }

  speed.cpu_bound = 2 * busy_pairs > speed.pairs.Rounds();
  const double base_min = speed.ratios->base_min_seconds;
  const double head_min = base_min * speed.ratios->min.value;
  speed.slower = Weigh({speed.pairs, twofold, head_min, base_min},
                       speed.cpu_bound, threshold, risk);
  speed.faster =
      Weigh({speed.pairs.Reversed(), twofold.Reversed(), base_min, head_min},
            speed.cpu_bound, threshold, risk);
  return speed;
}

}  // namespace reprise
