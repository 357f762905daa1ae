#include "coordinator/verdicts/evidence.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace reprise {
namespace {

// The stake is split between gamblers who each bet a fixed part of what they
// hold. The boldest wins soonest where one arm never fails, which is the usual
// finding; the timid ones find small differences in long sweeps.
struct Gambler {
  double bet;
  double share;
};
constexpr std::array<Gambler, 6> kGamblers = {{{1, 0.45},
                                               {0.75, 0.15},
                                               {0.5, 0.15},
                                               {0.25, 0.15},
                                               {0.125, 0.06},
                                               {0.03125, 0.04}}};

constexpr double kRiskOfStoppingEarly = 0.1;
constexpr double kMostRoundsToShow = 1e6;

// The logarithm of what `rounds` multiply a stake by, if each pays `gain`.
double LogGrowth(int64_t rounds, double gain) {
  return rounds == 0 ? 0 : static_cast<double>(rounds) * std::log1p(gain);
}

// The gamblers' joint stake when each round pays `bonus` on top of +1, -1 or 0.
// `repeats` scales the score.
double Evidence(const Score& score, double bonus, double repeats = 1) {
  constexpr double kLogOfPlenty =
      200;  // Beyond any bar, and short of overflow.
  double stake = 0;
  for (const auto& [bet, share] : kGamblers) {
    if (score.losses > 0 && bet * (1 - bonus) >= 1) continue;  // Ruined.
    const double growth = LogGrowth(score.wins, bet * (bonus + 1)) +
                          LogGrowth(score.losses, bet * (bonus - 1)) +
                          LogGrowth(score.ties, bet * bonus);
    stake += share * std::exp(std::min(repeats * growth, kLogOfPlenty));
  }
  return stake;
}

}  // namespace

bool Shows(const Score& score, double risk) {
  return score.wins > score.losses && Evidence(score, 0) * risk >= 1;
}

bool RulesOut(const Score& score, double lead) {
  return Evidence(score.Reversed(), lead) * kRiskOfStoppingEarly >= 1;
}

int RoundsToShow(const Score& score, double risk) {
  const double rounds = std::max(1.0, static_cast<double>(score.Rounds()));
  double more = 1;
  while (more < kMostRoundsToShow &&
         Evidence(score, 0, 1 + more / rounds) * risk < 1) {
    more = std::ceil(more * 1.1);
  }
  return static_cast<int>(std::min(more, kMostRoundsToShow));
}

}  // namespace reprise
