#include "coordinator/strategies/interference.h"

#include <algorithm>
#include <optional>

namespace reprise {
namespace {

// How often a test's own failures may pass for interference.
constexpr double kChance = 0.005;
// Rounds alone hold up the whole machine, so only so many are spent.
constexpr uint32_t kMaxRounds = 100;
constexpr uint32_t kRoundsPerRun = 3;
constexpr double kQuickSeconds = 1;

// The failures of one arm, or only those that speak of contention.
struct Failures {
  uint32_t arm = 0;
  bool contention_only = false;

  bool Includes(const Cell& cell) const {
    return cell.sample.outcome == Outcome::kFail &&
           (cell.contention || !contention_only);
  }
};

// The clean rounds alone that show interference, if there can be any.
std::optional<uint32_t> CleanRoundsNeeded(const Rounds& measured,
                                          const Failures& kind) {
  uint32_t runs = 0;
  uint32_t failures = 0;
  uint32_t crowded = 0;
  bool forked = false;
  double seconds = 0;
  for (const uint32_t round : measured.Present(/*gapless=*/true)) {
    const Cell& cell = measured.at(round, kind.arm);
    ++runs;
    seconds += cell.sample.wall;
    if (!kind.Includes(cell)) continue;
    ++failures;
    crowded += cell.crowded ? 1 : 0;
    forked |= cell.mode != pb::Run::FRESH;
  }
  // A fork's doing fails every time; a collision needs company.
  const bool always = forked && failures == runs;
  if (failures == 0 || !(always || crowded == failures)) return std::nullopt;

  const bool likely = always || kind.contention_only;
  const uint32_t limit = !likely && seconds < kQuickSeconds * runs
                             ? kMaxRounds
                             : std::min(kMaxRounds, kRoundsPerRun * runs);
  // Fisher's exact test: the chance that all failures fall among the first
  // runs.
  double chance = 1;
  for (uint32_t clean = 1; clean <= limit; ++clean) {
    chance *= static_cast<double>(runs + clean - failures) / (runs + clean);
    if (chance <= kChance) return clean;
  }
  return likely ? std::optional(limit) : std::nullopt;
}

}  // namespace

Interference FindInterference(const Results& results, uint32_t test) {
  const Rounds& alone = results.rounds(test, pb::ALONE);
  const auto present =
      static_cast<uint32_t>(alone.Present(/*gapless=*/true).size());
  Interference found;
  for (const uint32_t arm : results.test(test).arms()) {
    for (const Failures kind : {Failures{arm, true}, Failures{arm, false}}) {
      const auto needed =
          CleanRoundsNeeded(results.rounds(test, pb::MEASURE), kind);
      if (!needed) continue;
      uint32_t clean = 0;
      while (clean < present && !kind.Includes(alone.at(clean, arm))) ++clean;
      if (clean >= *needed) return {.shown = true};
      if (clean < present) continue;
      found.wanted_rounds =
          std::max(found.wanted_rounds, std::min(*needed, 2 * present + 1));
    }
  }
  return found;
}

}  // namespace reprise
