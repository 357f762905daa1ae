#include <gtest/gtest.h>

#include "coordinator/verdicts/judge.h"
#include "tests/verdicts/stories.h"

namespace reprise {
namespace {

using enum Verdict;

Ratio P50(const Judgement& judgement) {
  return judgement.p50_ratio.value_or(Ratio{0, {}, {}});
}
Ratio Min(const Judgement& judgement) {
  return judgement.min_ratio.value_or(Ratio{0, {}, {}});
}

Judgement Import(Series rounds) {
  const Subject subject = {rounds, /*import_time=*/true};
  return Judge({&subject, 1}, {})[0];
}

TEST(SpeedTest, TheThresholdDecidesInBothDirections) {
  const auto slowed = Rounds({{20, Pass(0.1F), Pass(0.107F)}});
  EXPECT_EQ(Adaptive(slowed).verdict, kOk);
  EXPECT_EQ(Adaptive(slowed, {.threshold = 0.05}).verdict, kSlower);
  EXPECT_EQ(Adaptive(Rounds({{20, Pass(0.12F), Pass(0.1F)}})).verdict, kFaster);
}

TEST(SpeedTest, ATestThatMostlyQueuesForACoreIsStillJudgedByItsCpuTime) {
  const auto queued = [](float wall, float cpu) {
    return Sample{Outcome::kPass, false, wall, cpu};
  };
  EXPECT_EQ(Adaptive(Rounds({{4, Pass(0.1F), Pass(0.12F)},
                             {8, queued(0.4F, 0.1F), queued(0.3F, 0.12F)},
                             {8, queued(0.3F, 0.1F), queued(0.4F, 0.12F)}}))
                .verdict,
            kSlower);
}

TEST(SpeedTest, AShortTestIsHeldToATenthOfTenMilliseconds) {
  EXPECT_EQ(Adaptive(Rounds({{20, Pass(0.0003F), Pass(0.0012F)}})).verdict,
            kOk);
  EXPECT_EQ(Adaptive(Rounds({{20, Pass(0.0003F), Pass(0.0014F)}})).verdict,
            kSlower);
}

TEST(SpeedTest, FivePairsAreEnoughOnlyIfAllAreTwofoldAndTenMillisecondsApart) {
  EXPECT_EQ(Fixed(Rounds({{5, Wait(0.01F), Wait(0.02F)}})).verdict, kSlower);
  EXPECT_EQ(Fixed(Rounds({{5, Wait(0.02F), Wait(0.01F)}})).verdict, kFaster);
  EXPECT_EQ(Fixed(Rounds({{5, Wait(0.002F), Wait(0.008F)}})).verdict, kOk);
  const Judgement four = Fixed(Rounds({{4, Wait(0.01F), Wait(1)}}));
  EXPECT_EQ(four.verdict, kOk);
  EXPECT_EQ(four.reason, "looks slower, but the runs are too few to tell");
}

TEST(SpeedTest, AnAdaptiveSweepCutShortIsUnsureOfALikelySlowdown) {
  const Judgement judgement = Adaptive(Rounds({{5, Pass(0.1F), Pass(0.13F)}}));
  EXPECT_EQ(judgement.verdict, kUnsure);
  EXPECT_NEAR(judgement.rounds_to_settle, 7, 1);
}

TEST(SpeedTest, OneQuickRunClearsACpuBoundTestButNotOneThatWaits) {
  EXPECT_EQ(Adaptive(Rounds({{19, Pass(0.1F), Pass(0.13F)},
                             {1, Pass(0.1F), Pass(0.1F)}}))
                .verdict,
            kOk);
  EXPECT_EQ(Adaptive(Rounds({{19, Wait(0.1F), Wait(0.13F)},
                             {1, Wait(0.1F), Wait(0.1F)}}))
                .verdict,
            kSlower);
}

TEST(SpeedTest, CpuTimeConfirmsTheMinimaBesideABusyNeighbour) {
  const auto delayed = [](Sample run) {
    run.wall += 0.05F;
    return run;
  };
  EXPECT_EQ(Adaptive(Rounds({{1, delayed(Pass(0.1F)), Pass(0.12F)},
                             {1, Pass(0.1F), delayed(Pass(0.12F))}},
                            10))
                .verdict,
            kSlower);
}

TEST(SpeedTest, ALuckyMinimumOnBaseIsNoSlowdown) {
  const Judgement judgement = Adaptive(
      Rounds({{1, Pass(0.05F), Pass(0.1F)}, {19, Pass(0.1F), Pass(0.1F)}}));
  EXPECT_EQ(judgement.verdict, kOk);
  EXPECT_EQ(judgement.wanted_rounds, 20);
  EXPECT_NEAR(Min(judgement).value, 2, 1e-6);
  EXPECT_NEAR(Min(judgement).low.value_or(0), 1, 1e-6);
}

TEST(SpeedTest, FailedRunsAreNotTimed) {
  const Judgement judgement =
      Fixed(Rounds({{10, Fail(0), Fail(60)}, {10, Pass(), Pass()}}));
  EXPECT_EQ(P50(judgement).value, 1);
  EXPECT_EQ(Min(judgement).value, 1);
}

TEST(SpeedTest, RatiosArePooledAcrossAgentsAndTimesAreNot) {
  // Head's only run on the quickest agent has nothing to be compared with.
  const Judgement judgement = Adaptive(Rounds({{10, Pass(0.1F), Pass(0.12F), 1},
                                               {10, Pass(1), Pass(1.2F), 2},
                                               {1, Skip(), Pass(0.01F), 3}}));
  EXPECT_EQ(judgement.verdict, kSlower);
  EXPECT_NEAR(P50(judgement).value, 1.2, 1e-6);
  EXPECT_NEAR(Min(judgement).value, 1.2, 1e-6);
}

TEST(SpeedTest, TheIntervalOfTwentyPairsLeavesOutFiveAtEachEnd) {
  std::vector<Pair> rounds;
  for (int i = 1; i <= 20; ++i)
    rounds.push_back({Pass(1), Pass(static_cast<float>(i))});
  const Ratio ratio = P50(Fixed(rounds));
  EXPECT_EQ(ratio.value, 10.5);
  EXPECT_EQ(ratio.low, 6);
  EXPECT_EQ(ratio.high, 15);
}

TEST(SpeedTest, OnePairGivesARatioButNoInterval) {
  const Judgement judgement = Fixed(Rounds({{1, Pass(0), Pass(0)}}));
  EXPECT_EQ(P50(judgement).value, 1);
  EXPECT_FALSE(P50(judgement).low);
  EXPECT_FALSE(Min(judgement).high);
}

TEST(SpeedTest, ImportTimeCountsFromFiftyMillisecondsUp) {
  EXPECT_EQ(Import(Rounds({{5, Pass(0.001F), Wait(0.3F)}})).verdict, kSlower);
  EXPECT_EQ(Import(Rounds({{5, Wait(0.3F), Pass(0.001F)}})).verdict, kFaster);
  EXPECT_EQ(Import(Rounds({{20, Pass(0.001F), Pass(0.04F)}})).verdict, kOk);
}

TEST(SpeedTest, ImportTimeAsksForRoundsOnlyWhileItIsUndecided) {
  EXPECT_EQ(Import({}).verdict, kOk);
  EXPECT_EQ(Import(Rounds({{5, Pass(0.1F), Pass(0.1F)}})).wanted_rounds, 5);
  const Judgement likely = Import(Rounds({{5, Pass(0.1F), Pass(0.13F)}}));
  EXPECT_EQ(likely.verdict, kOk);
  EXPECT_EQ(likely.wanted_rounds, 10);
  EXPECT_FALSE(likely.failure_rate_below);
}

}  // namespace
}  // namespace reprise
