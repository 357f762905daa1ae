#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "coordinator/verdicts/judge.h"
#include "tests/verdicts/stories.h"

namespace reprise {
namespace {

using enum Verdict;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Optional;

MATCHER_P2(IsAndWants, verdict, rounds, "") {
  *result_listener << "verdict " << static_cast<int>(arg.verdict) << ", wants "
                   << arg.wanted_rounds;
  return arg.verdict == verdict && arg.wanted_rounds == rounds;
}

TEST(OutcomesTest, ACleanTestRunsFiveRoundsThenTwentyAndSaysWhatThatRulesOut) {
  EXPECT_THAT(Adaptive({}), IsAndWants(kUnsure, 5));
  EXPECT_THAT(Adaptive(Rounds({{5, Pass(), Pass()}})), IsAndWants(kOk, 20));
  const Judgement last = Adaptive(Rounds({{20, Pass(), Pass()}}));
  EXPECT_THAT(last, IsAndWants(kOk, 20));
  EXPECT_THAT(last.failure_rate_below, Optional(DoubleNear(0.139, 0.001)));
}

TEST(OutcomesTest, SlowTestsGetFewerRoundsButNeverUnderFive) {
  EXPECT_THAT(Adaptive(Rounds({{5, Wait(3), Wait(3)}})), IsAndWants(kOk, 10));
  EXPECT_THAT(Adaptive(Rounds({{5, Wait(90), Wait(90)}})), IsAndWants(kOk, 5));
  EXPECT_THAT(Adaptive(Rounds({{2, Wait(90), Wait(90)}})), IsAndWants(kOk, 5));
}

TEST(OutcomesTest, RuleOutRunsUntilTheRateIsExcluded) {
  const Rules rules = {.rule_out = 0.01};
  EXPECT_THAT(Adaptive(Rounds({{20, Pass(), Pass()}}), rules),
              IsAndWants(kOk, 40));
  EXPECT_THAT(Adaptive(Rounds({{160, Absent(), Pass()}}), rules),
              IsAndWants(kOk, 299));
  const Judgement last = Adaptive(Rounds({{299, Pass(), Pass()}}), rules);
  EXPECT_THAT(last, IsAndWants(kOk, 299));
  EXPECT_LE(last.failure_rate_below, 0.01);
}

TEST(OutcomesTest, RunsAreExactWhateverIsOpen) {
  EXPECT_THAT(Adaptive({}, {.runs = 7}), IsAndWants(kUnsure, 7));
  EXPECT_THAT(Fixed(Rounds({{6, Pass(), Pass()}, {1, Pass(), Fail()}})),
              IsAndWants(kUnsure, 7));
}

TEST(OutcomesTest, FiveRunsCallThePlainCasesAndFourDoNot) {
  EXPECT_EQ(Fixed(Rounds({{5, Pass(), Fail()}})).verdict, kBroken);
  EXPECT_EQ(Fixed(Rounds({{5, Fail(), Pass()}})).verdict, kFixed);
  const Judgement four = Fixed(Rounds({{4, Pass(), Fail()}}));
  EXPECT_EQ(four.verdict, kUnsure);
  EXPECT_EQ(four.rounds_to_settle, 1);
  EXPECT_EQ(Fixed(Rounds({{1, Fail(), Pass()}})).verdict, kOk);
  EXPECT_EQ(Fixed(Rounds({{1, Fail(), Fail()}})).verdict, kInherited);
}

TEST(OutcomesTest, ATestThatNeverPassesStopsAtTen) {
  EXPECT_THAT(Adaptive(Rounds({{5, Pass(), Fail()}})), IsAndWants(kBroken, 10));
  EXPECT_THAT(Adaptive(Rounds({{10, Pass(), Fail()}})),
              IsAndWants(kBroken, 10));
  EXPECT_THAT(Adaptive(Rounds({{10, Fail(), Fail()}})),
              IsAndWants(kInherited, 10));
}

TEST(OutcomesTest, FailuresOnHeadAloneAreUnsureUntilTheyAreShown) {
  const auto one_in_five = [](int times) {
    return Adaptive(Rounds({{4, Pass(), Pass()}, {1, Pass(), Fail()}}, times));
  };
  EXPECT_THAT(one_in_five(4), IsAndWants(kUnsure, 40));
  EXPECT_NEAR(one_in_five(4).rounds_to_settle, 25, 5);
  EXPECT_FALSE(one_in_five(4).failure_rate_below);
  EXPECT_THAT(one_in_five(8), IsAndWants(kUnsure, 50));
  EXPECT_THAT(one_in_five(10), IsAndWants(kFlaky, 50));
}

TEST(OutcomesTest, ALoneFailureIsChasedToTheCapWhichIsLowerForSlowTests) {
  EXPECT_THAT(Adaptive(Rounds({{1, Pass(), Fail()}, {999, Pass(), Pass()}})),
              IsAndWants(kUnsure, 1000));
  EXPECT_THAT(
      Adaptive(Rounds({{1, Wait(60), Fail()}, {39, Wait(60), Wait(60)}})),
      IsAndWants(kUnsure, 40));
}

TEST(OutcomesTest, ArmsThatFailTogetherAreInheritedAtForty) {
  EXPECT_THAT(Adaptive(Rounds({{7, Pass(), Pass()}, {3, Fail(), Fail()}}, 4)),
              IsAndWants(kInherited, 40));
}

TEST(OutcomesTest, OtherDisputedTestsRaiseTheBarAndCleanOnesDoNot) {
  const auto suspect = Rounds({{9, Pass(), Fail()}, {31, Pass(), Pass()}});
  const auto beside = [&](const std::vector<Pair>& other) {
    std::vector<Subject> subjects(50, {other});
    subjects[0] = {suspect};
    return Judge(subjects, {})[0].verdict;
  };
  EXPECT_EQ(beside(Rounds({{20, Pass(), Pass()}})), kFlaky);
  EXPECT_EQ(beside(Rounds({{19, Pass(), Pass()}, {1, Fail(), Pass()}})),
            kUnsure);
}

TEST(OutcomesTest, ANewTestAnswersForEveryFailure) {
  EXPECT_THAT(Adaptive(Rounds({{20, Absent(), Pass()}})), IsAndWants(kOk, 20));
  EXPECT_EQ(Fixed(Rounds({{1, Absent(), Fail()}})).verdict, kBroken);
  EXPECT_THAT(Adaptive(Rounds({{39, Absent(), Pass()}, {1, Absent(), Fail()}})),
              IsAndWants(kFlaky, 40));
  // So does one that the change stopped skipping.
  EXPECT_EQ(Fixed(Rounds({{3, Skip(), Fail()}})).verdict, kBroken);
}

TEST(OutcomesTest, SkippingOrDeletingAProblemSilencesIt) {
  EXPECT_THAT(Adaptive(Rounds({{5, Pass(), Skip()}})),
              IsAndWants(kSilenced, 5));
  EXPECT_THAT(Adaptive(Rounds({{4, Pass(), Absent()}, {1, Fail(), Absent()}})),
              IsAndWants(kSilenced, 5));
  EXPECT_THAT(Adaptive(Rounds({{10, Pass(), Absent()}})),
              IsAndWants(kRemoved, 10));
  EXPECT_THAT(Adaptive(Rounds({{5, Skip(), Skip()}})), IsAndWants(kSkipped, 5));
  EXPECT_THAT(Adaptive(Rounds({{5, Absent(), Skip()}})),
              IsAndWants(kSkipped, 5));
}

TEST(OutcomesTest, SkippingJustTheRunsThatFailedSilencesToo) {
  const auto xfail = [](int times) {
    return Adaptive(Rounds({{7, Pass(), Pass()}, {3, Fail(), Skip()}}, times));
  };
  EXPECT_THAT(xfail(2), IsAndWants(kUnsure, 40));
  EXPECT_THAT(xfail(4), IsAndWants(kSilenced, 40));
}

TEST(OutcomesTest, SkipsOnBothTreesOnlyWeakenWhatIsRuledOut) {
  const Judgement judgement = Adaptive(Rounds(
      {{2, Pass(), Pass()}, {1, Skip(), Pass()}, {1, Pass(), Skip()}}, 10));
  EXPECT_THAT(judgement, IsAndWants(kOk, 40));
  EXPECT_THAT(judgement.failure_rate_below, Optional(DoubleNear(0.095, 0.001)));
}

TEST(MaskingTest, AFixThatCostsNothingIsFixed) {
  EXPECT_THAT(Adaptive(Rounds({{3, Pass(), Pass()}, {2, Fail(), Pass()}}, 8)),
              IsAndWants(kFixed, 40));
}

TEST(MaskingTest, WithoutAPassOnBaseTimeIsNotCompared) {
  const Judgement judgement = Adaptive(Rounds({{20, Fail(), Wait(1)}}));
  EXPECT_THAT(judgement, IsAndWants(kFixed, 20));
  EXPECT_THAT(judgement.reason, HasSubstr("time was not compared"));
  EXPECT_FALSE(judgement.p50_ratio);
}

TEST(MaskingTest, ASleepInEveryRunShowsInTheMedian) {
  for (const int times : {1, 4}) {
    const Judgement judgement = Fixed(
        Rounds({{2, Pass(), Wait(0.3F)}, {3, Fail(), Wait(0.3F)}}, times));
    EXPECT_EQ(judgement.verdict, kMasked);
    EXPECT_THAT(judgement.reason, HasSubstr("median"));
  }
}

TEST(MaskingTest, ARetryInJustTheRoundsThatBaseFailsShowsInTheTail) {
  const Judgement judgement =
      Adaptive(Rounds({{3, Pass(), Pass()}, {1, Fail(), Wait(0.04F)}}, 15));
  EXPECT_THAT(judgement, IsAndWants(kMasked, 60));
  EXPECT_THAT(judgement.reason, HasSubstr("some runs"));
}

TEST(MaskingTest, ARetryThatSometimesGivesUpIsStillAMask) {
  EXPECT_EQ(Adaptive(Rounds({{1, Fail(), Fail()},
                             {20, Fail(), Pass()},
                             {20, Pass(), Wait(0.3F)},
                             {40, Pass(), Pass()}}))
                .verdict,
            kMasked);
}

TEST(MaskingTest, APluginsRetriesMaskOnlyIfTheyAreNew) {
  EXPECT_EQ(
      Fixed(Rounds({{4, Pass(), Pass()}, {1, Fail(), Retried()}})).verdict,
      kMasked);
  EXPECT_EQ(Adaptive(Rounds({{3, Pass(), Pass()}, {1, Fail(), Retried()}}, 10))
                .verdict,
            kMasked);
  const Judgement unchanged = Fixed(Rounds({{1, Fail(), Retried()},
                                            {3, Retried(), Retried()},
                                            {16, Pass(), Pass()}}));
  EXPECT_EQ(unchanged.verdict, kOk);
  EXPECT_THAT(unchanged.reason, HasSubstr("retried"));
}

}  // namespace
}  // namespace reprise
