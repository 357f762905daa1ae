#include "coordinator/verdicts/masking.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace reprise {
namespace {

// Passing runs of the two arms, matched one to one. A win is a match in which
// head is much slower; a loss, one in which base is.
struct Matches {
  Score short_waits;
  Score long_waits;  // These stand out even where the machine's own tail is
                     // heavy.
  Score twofold;
};

bool Waited(double slow, double fast, double seconds) {
  return slow > 1.5 * fast && slow - fast > seconds;
}

// Where a round's seed decides the failure, head waits in just those rounds in
// which base fails and so has no time. A pass of base is therefore matched with
// head's pass from the agent's last such round, if that one is still free.
Matches Match(Series rounds) {
  Matches matches;
  std::map<uint32_t, std::optional<double>> rescued;
  for (const Pair& pair : rounds) {
    if (!Passed(pair.head)) continue;
    std::optional<double>& earlier = rescued[pair.agent];
    if (Failed(pair.base)) earlier = Seconds(pair.head);
    if (!Passed(pair.base)) continue;
    const double base = Seconds(pair.base);
    const double head =
        std::exchange(earlier, std::nullopt).value_or(Seconds(pair.head));
    matches.short_waits.Add(Waited(head, base, 0.001),
                            Waited(base, head, 0.001));
    matches.long_waits.Add(Waited(head, base, 0.05), Waited(base, head, 0.05));
    matches.twofold.Add(Twofold(head, base), Twofold(base, head));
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
  const double each_risk = risk / 4;  // Four tests of significance follow.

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
  if (Shows(matches.short_waits, each_risk) ||
      Shows(matches.long_waits, each_risk) ||
      (doubled && speed.slower == Claim::kShown)) {
    return {doubled ? Mask::kMedian : Mask::kTail, true};
  }
  // Base may pass too seldom for the matches to show anything by themselves.
  if (doubled && matches.twofold.MostlyWins() &&
      counts.rounds >= kPlainRounds &&
      (short_sweep || Shows(counts.failures.Reversed(), each_risk))) {
    return {Mask::kMedian, false};
  }
  // A retry would slow about as many runs of head as base fails.
  const double lead = std::max(base.FailureRate() / 2, 0.05);
  return {Mask::kNone, !new_retries && RulesOut(matches.short_waits, lead)};
}

}  // namespace reprise
