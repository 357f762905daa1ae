#pragma once

#include <cstdint>

// Tests of significance that may be looked at any number of times.
//
// A gambler starts with 1 and bets, round after round, that the round will be a
// win. If wins are no likelier than losses, the chance that the stake ever
// reaches 1/risk is at most `risk` (Ville's inequality). The stake is the
// evidence, and it depends on the counts alone.

namespace reprise {

// The fewest rounds from which a unanimous result is called without a test.
inline constexpr int kPlainRounds = 5;
// From this many rounds up, the sweep's false-alarm budget holds.
inline constexpr int kFullRounds = 20;

// The rounds that spoke for a claim, against it, and for neither side.
struct Score {
  int64_t wins = 0;
  int64_t losses = 0;
  int64_t ties = 0;

  // A round that is both a win and a loss is a tie.
  void Add(bool win, bool loss) {
    ++(win == loss ? ties : win ? wins : losses);
  }

  Score Reversed() const { return {losses, wins, ties}; }
  int64_t Rounds() const { return wins + losses + ties; }
  bool MostlyWins() const { return 2 * wins > Rounds(); }
  bool Unanimous() const { return wins >= kPlainRounds && wins == Rounds(); }
};

// Whether wins are shown to be likelier than losses. If they are not, the
// chance that this is ever true of a growing score is at most `risk`.
bool Shows(const Score& score, double risk);

// Whether the chance of a win is shown to exceed that of a loss by less than
// `lead` (0 to 1). It only ends a search, so a risk of 10% is enough.
bool RulesOut(const Score& score, double lead);

// About how many more rounds in the same proportions would make Shows true.
// At least 1, and bounded for a score that would never get there.
int RoundsToShow(const Score& score, double risk);

}  // namespace reprise
