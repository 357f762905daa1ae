// Seeded, and small enough to be quick, so the bounds allow for sampling error.
// verdicts_simulate measures the same rates with more sweeps.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "coordinator/verdicts/judge.h"
#include "tests/verdicts/simulation.h"
#include "tests/verdicts/stories.h"

namespace reprise {
namespace {

using enum Verdict;

class ErrorRatesTest : public testing::Test {
 protected:
  Simulation simulation_{SyntheticMachine()};
};

TEST_F(ErrorRatesTest, AnUnchangedSweepSeldomBlocks) {
  const auto tests = Suite(
      {Flaky(0.5), Flaky(0.3, true), Flaky(0.1), Flaky(0.1, true), Flaky(0.01)},
      20);
  EXPECT_LE(simulation_.Repeat(1000, tests, BlocksOrIsUnsure).share, 0.01);
}

TEST_F(ErrorRatesTest, ANewFlakeIsFoundAndTheOtherTestsDoNotPayForIt) {
  const auto found = simulation_.Repeat(400, Suite({{.head_fails = 0.2}}, 50),
                                        FirstIs(kFlaky));
  EXPECT_GE(found.share, 0.97);
  EXPECT_LE(found.median_rounds, 50);
  EXPECT_LE(found.mean_rounds, 23);
}

TEST_F(ErrorRatesTest, ARetryIsMaskedWhetherOrNotTheSeedDecidesTheFailure) {
  for (const bool shared_seed : {false, true}) {
    const Truth retry = {
        .base_fails = 0.3, .head_retries = 0.3, .shared_seed = shared_seed};
    EXPECT_GE(simulation_.Repeat(1000, {retry}, FirstIs(kMasked)).share, 0.97);
  }
}

TEST_F(ErrorRatesTest, ARealFixIsFixed) {
  EXPECT_GE(
      simulation_.Repeat(2000, {{.base_fails = 0.3}}, FirstIs(kFixed)).share,
      0.99);
}

TEST_F(ErrorRatesTest, SlowdownsAreFound) {
  const Truth large = {.head_stretch = 1.2, .long_and_cpu_bound = true};
  EXPECT_GE(simulation_.Repeat(200, Suite({large}, 50), FirstIs(kSlower)).share,
            0.95);
  const Truth small = {.extra_percent = 3, .long_and_cpu_bound = true};
  EXPECT_GE(
      simulation_.Repeat(200, {small}, FirstIs(kSlower), {.threshold = 0.015})
          .share,
      0.9);
}

TEST_F(ErrorRatesTest, IntervalsCoverTheTrueRatio) {
  for (const auto ratio : {&Judgement::p50_ratio, &Judgement::min_ratio}) {
    const auto covers = [&](const SweptTests& tests) {
      const Ratio interval = (tests[0].judgement.*ratio).value_or(Ratio());
      return interval.low <= 1.3 && interval.high >= 1.3;
    };
    EXPECT_GE(
        simulation_.Repeat(2000, {{.head_stretch = 1.3}}, covers, {.runs = 20})
            .share,
        0.94);
  }
}

void ExpectSound(const std::optional<Ratio>& ratio) {
  if (!ratio) return;
  const double low = ratio->low.value_or(ratio->value);
  const double high = ratio->high.value_or(ratio->value);
  EXPECT_TRUE(0 < low && low <= ratio->value && ratio->value <= high &&
              std::isfinite(high));
}

TEST(PropertiesTest, AnySweepEndsWithFiniteFigures) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr std::array kTimes = {0.0F, -1.0F, 1e-30F, 0.02F,
                                 0.1F, 1e30F, kNan,   kInfinity};
  constexpr std::array kShares = {0.0,
                                  -1.0,
                                  0.1,
                                  1.0,
                                  std::numeric_limits<double>::quiet_NaN(),
                                  std::numeric_limits<double>::infinity()};
  std::mt19937_64 random(1);
  const auto any = [&](const auto& choices) {
    return choices[random() % choices.size()];
  };

  for (int sweep = 0; sweep < 3000; ++sweep) {
    std::array<Sample, 4> runs;
    for (Sample& run : runs) {
      run = {static_cast<Outcome>(random() % 4), random() % 8 == 0, any(kTimes),
             any(kTimes)};
    }
    const Rules rules = {any(std::array{-1, 0, 0, 1, 7}), any(kShares),
                         any(kShares)};
    std::vector<Pair> rounds;
    for (;;) {
      const Subject subject = {rounds, sweep % 5 == 0};
      const Judgement judgement = Judge({&subject, 1}, rules)[0];
      ExpectSound(judgement.p50_ratio);
      ExpectSound(judgement.min_ratio);
      EXPECT_LE(judgement.failure_rate_below.value_or(0), 1);
      ASSERT_LE(judgement.wanted_rounds, 1000);
      if (judgement.wanted_rounds <= std::ssize(rounds)) break;
      while (std::ssize(rounds) < judgement.wanted_rounds) {
        rounds.push_back({runs[random() % 2], runs[2 + random() % 2],
                          static_cast<uint32_t>(random() % 3)});
      }
    }
  }
}

TEST(PropertiesTest, TheLargestSweepsAreJudged) {
  const auto clean = Rounds({{50, Pass(), Pass()}});
  const auto judgements = Judge(std::vector<Subject>(100'000, {clean}), {});
  EXPECT_EQ(judgements.back().verdict, kOk);

  const Judgement longest = Fixed(
      Rounds({{8, Pass(), Pass()}, {1, Fail(), Pass()}, {1, Pass(), Fail()}},
             200'000));
  EXPECT_EQ(longest.verdict, kInherited);
  ExpectSound(longest.p50_ratio);
}

}  // namespace
}  // namespace reprise
