#include "coordinator/verdicts/masking.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace reprise {
namespace {

// The chance that a real fix is ever called masked by one measure of the tail.
constexpr double kRiskToAFix = 0.0015;

// Passing runs of the two arms, matched one to one. A win is a match in which
// head is much slower; a loss, one in which base is.
struct Matches {
  Score delays;
  // Two narrower measures, which stand out from a machine's own slow tail.
  Score long_delays;
  Score sleeps;
  Score twofold;
};

bool Delayed(const Sample& run, const Sample& other) {
  return Seconds(run) > std::max(1.5 * Seconds(other), Seconds(other) + 0.001);
}

bool LongDelayed(const Sample& run, const Sample& other) {
  return Delayed(run, other) && Seconds(run) > Seconds(other) + 0.05;
}

bool Slept(const Sample& run, const Sample& other) {
  const double idle = (Seconds(run) - run.cpu) - (Seconds(other) - other.cpu);
  return Seconds(run) > Seconds(other) &&
         idle > std::max(Seconds(other) / 4, 0.008);
}

// Where a round's seed decides the failure, head waits in just those rounds in
// which base fails and so has no time. A pass of base is therefore matched with
// head's pass from the agent's last such round, if that one is still free.
Matches Match(Series rounds) {
  Matches matches;
  std::map<uint32_t, std::optional<Sample>> rescued;
  for (const Pair& pair : rounds) {
    if (!Passed(pair.head)) continue;
    std::optional<Sample>& earlier = rescued[pair.agent];
    if (Failed(pair.base)) earlier = pair.head;
    if (!Passed(pair.base)) continue;
    const Sample head =
        std::exchange(earlier, std::nullopt).value_or(pair.head);
    const auto add = [&](Score& score, auto slower) {
      score.Add(slower(head, pair.base), slower(pair.base, head));
    };
    add(matches.delays, Delayed);
    add(matches.long_delays, LongDelayed);
    add(matches.sleeps, Slept);
    add(matches.twofold, Twofold);
  }
  return matches;
}

}  // namespace

Masking FindMask(Series rounds, const Counts& counts, const Speed& speed,
                 double risk) {
  const ArmCounts& base = counts.base;
  const ArmCounts& head = counts.head;
  if (2 * head.FailureRate() >= base.FailureRate()) return {};
  const bool short_sweep = counts.rounds < kFullRounds;
  const double each_risk = risk / 5;  // Five tests of significance follow.

  // Retries count only if they are new: a plugin may be at work in both arms.
  const bool new_retries = head.retried > base.retried;
  if (new_retries) {
    const Score retries = {head.retried + base.failures,
                           base.retried + head.failures};
    if (Shows(retries, each_risk)) return {Mask::kRetries, true};
    if (short_sweep && base.retried == 0) return {Mask::kRetries, false};
  }
  if (!speed.ratios) return {Mask::kNone, !new_retries};

  const Matches matches = Match(rounds);
  const bool doubled = speed.ratios->p50.value >= 2;
  // Once head is shown to fail less, the test is known to have changed, and
  // only a real fix is left to guard against.
  const bool improved = Shows(counts.failures.Reversed(), each_risk);
  const double tail_risk = improved ? kRiskToAFix : each_risk;
  if (Shows(matches.delays, tail_risk) ||
      Shows(matches.long_delays, tail_risk) ||
      Shows(matches.sleeps, tail_risk) ||
      (doubled && speed.slower == Claim::kShown)) {
    return {doubled ? Mask::kMedian : Mask::kTail, true};
  }
  // Base may pass too seldom for the matches to show anything by themselves.
  if (doubled && matches.twofold.MostlyWins() &&
      counts.rounds >= kPlainRounds && (short_sweep || improved)) {
    return {Mask::kMedian, false};
  }
  // A retry would slow about as many runs of head as base fails.
  const double lead = std::max(base.FailureRate() / 2, 0.05);
  return {Mask::kNone, !new_retries && RulesOut(matches.delays, lead)};
}

}  // namespace reprise
