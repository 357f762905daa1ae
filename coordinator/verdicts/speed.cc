#include "coordinator/verdicts/speed.h"

#include <algorithm>

#include "coordinator/verdicts/evidence.h"

namespace reprise {
namespace {

bool Beyond(double slow, double fast, double threshold) {
  return slow - fast > threshold * std::max(fast, kFloorSeconds);
}

bool Busy(const Sample& run) { return 2.0 * run.cpu >= Seconds(run); }

// Counts the runs that use the CPU for most of their time.
struct Busyness {
  int64_t pairs = 0;
  int64_t both = 0;
  int64_t base = 0;
  int64_t head = 0;

  void Add(const Pair& pair) {
    ++pairs;
    both += Busy(pair.base) && Busy(pair.head);
    base += Busy(pair.base);
    head += Busy(pair.head);
  }

  // On an overloaded machine most runs queue for a core, in both arms alike,
  // and only the lucky ones show what the test is.
  bool CpuBound() const {
    const auto [fewer, more] = std::minmax(base, head);
    return 2 * both > pairs || (10 * fewer >= pairs && 2 * fewer > more);
  }
};

// What speaks for one arm, the suspect, being slower than the other.
struct Case {
  Score pairs;  // A win is a pair in which it is slower by the threshold.
  Score twofold;
  double suspect_min;
  double other_min;
};

// A busy neighbour blurs wall time but hardly CPU time, which in turn misses an
// added wait. So either may confirm the minima of a CPU-bound test.
Score Confirming(const Score& wall, const Score& cpu, bool cpu_bound) {
  return cpu_bound && cpu.wins > wall.wins ? cpu : wall;
}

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
  // A slowdown that is clear of the threshold wins two pairs in three, or more.
  const Score majority = {c.pairs.wins, c.pairs.losses + c.pairs.ties};
  return RulesOut(majority, 1.0 / 3) ? Claim::kRuledOut : Claim::kOpen;
}

void AddPair(double base, double head, double threshold, Score& score) {
  score.Add(Beyond(head, base, threshold), Beyond(base, head, threshold));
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

  Score wall_pairs;
  Score cpu_pairs;
  Score twofold;
  Busyness busyness;
  for (const Pair& pair : rounds) {
    if (!BothPassed(pair)) continue;
    AddPair(Seconds(pair.base), Seconds(pair.head), threshold, wall_pairs);
    AddPair(pair.base.cpu, pair.head.cpu, threshold, cpu_pairs);
    twofold.Add(Twofold(pair.head, pair.base), Twofold(pair.base, pair.head));
    busyness.Add(pair);
  }

  speed.cpu_bound = busyness.CpuBound();
  const double base_min = speed.ratios->base_min_seconds;
  const double head_min = base_min * speed.ratios->min.value;
  const Case slower = {Confirming(wall_pairs, cpu_pairs, speed.cpu_bound),
                       twofold, head_min, base_min};
  const Case faster = {
      Confirming(wall_pairs.Reversed(), cpu_pairs.Reversed(), speed.cpu_bound),
      twofold.Reversed(), base_min, head_min};
  const double each_risk = risk / 2;  // For wall time and for CPU time.
  speed.slower = Weigh(slower, speed.cpu_bound, threshold, each_risk);
  speed.faster = Weigh(faster, speed.cpu_bound, threshold, each_risk);
  if (speed.slower == Claim::kLikely) {
    speed.rounds_to_show = RoundsToShow(slower.pairs, each_risk);
  }
  return speed;
}

}  // namespace reprise
