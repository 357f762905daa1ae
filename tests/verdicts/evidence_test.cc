#include "coordinator/verdicts/evidence.h"

#include <gtest/gtest.h>

#include <vector>

namespace reprise {
namespace {

// The exact chance that `stop` is ever true in 400 rounds without ties.
template <typename Stop>
double ChanceOfEver(double win, Stop stop) {
  std::vector<double> alive = {1};  // By the number of wins.
  double stopped = 0;
  for (int rounds = 1; rounds <= 400; ++rounds) {
    alive.push_back(0);
    for (int wins = rounds; wins >= 0; --wins) {
      alive[wins] =
          alive[wins] * (1 - win) + (wins > 0 ? alive[wins - 1] * win : 0);
      if (stop(Score{wins, rounds - wins})) {
        stopped += alive[wins];
        alive[wins] = 0;
      }
    }
  }
  return stopped;
}

TEST(EvidenceTest, LookingAfterEveryTossOfAFairCoinStaysWithinTheRisk) {
  const double chance =
      ChanceOfEver(0.5, [](const Score& score) { return Shows(score, 0.01); });
  EXPECT_LE(chance, 0.01);
  EXPECT_GE(chance, 0.005);  // And it wastes little of it.
}

TEST(EvidenceTest, ATrueLeadIsSeldomRuledOut) {
  EXPECT_LE(ChanceOfEver(
                0.6, [](const Score& score) { return RulesOut(score, 0.2); }),
            0.1);
}

TEST(EvidenceTest, TiesShowNothingButRuleOutALead) {
  EXPECT_FALSE(Shows({.wins = 1, .ties = 1000}, 0.01));
  EXPECT_TRUE(Shows({.wins = 8, .ties = 1000}, 0.01));
  EXPECT_TRUE(RulesOut({.wins = 1, .ties = 1000}, 0.05));
}

TEST(EvidenceTest, MillionsOfRoundsShowASmallLeadAndDoNotOverflow) {
  EXPECT_TRUE(Shows({5'200'000, 4'800'000}, 1e-9));
  EXPECT_TRUE(Shows({10'000'000, 0}, 1e-9));
  EXPECT_FALSE(Shows({5'001'000, 4'999'000}, 0.01));
}

TEST(EvidenceTest, RoundsToShowExtendsWhatWasSeen) {
  // Two wins in twenty rounds, and eight are needed.
  EXPECT_NEAR(RoundsToShow({.wins = 2, .ties = 18}, 0.01), 60, 8);
  EXPECT_EQ(RoundsToShow({}, 0.01), 1'000'000);
}

}  // namespace
}  // namespace reprise
