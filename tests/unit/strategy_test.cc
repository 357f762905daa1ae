#include <gmock/gmock.h>

#include <random>

#include "coordinator/engine/planning.h"

namespace reprise {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

// Runs a comparison to its end, with `behave` standing in for the agents.
class Rehearsal {
 public:
  using Behave = std::function<void(pb::Purpose, uint32_t round, pb::Run&)>;

  explicit Rehearsal(uint32_t runs, uint32_t tests = 1)
      : results(Tests(tests)) {
    spec.mutable_execution()->add_arms();
    spec.mutable_execution()->add_arms();
    spec.mutable_comparison()->set_runs(runs);
    spec.mutable_comparison()->set_threshold(0.1);
  }

  pb::Report Play(const Behave& behave) {
    const auto strategy = *MakeStrategy(spec);
    for (std::vector<Strip> strips;
         !(strips = MissingWork(spec, results, strategy->Plan(results), {}))
              .empty();) {
      for (const Strip& strip : strips) Fill(strip, behave);
    }
    pb::Report report;
    report.add_agents();
    strategy->Conclude(results, report);
    return report;
  }

  void Fill(const Strip& strip, const Behave& behave) {
    const auto purpose = static_cast<pb::Purpose>(strip.purpose);
    for (uint32_t round = strip.first_round; round < strip.end_round; ++round) {
      for (const uint32_t test : strip.items) {
        EXPECT_FALSE(results.rounds(test, purpose).Has(round))
            << "a round was asked for twice";
        for (const uint32_t arm : {0, 1}) {
          pb::Run run;
          run.set_arm(arm);
          run.set_outcome(pb::Run::PASSED);
          run.set_mode(purpose == pb::ALONE ? pb::Run::FRESH : pb::Run::FORKED);
          run.set_wall_seconds(0.01);
          run.set_crowded(purpose == pb::MEASURE);
          behave(purpose, round, run);
          results.Add(test, purpose, round, 0, run, "");
        }
      }
    }
  }

  pb::SweepSpec spec;
  Results results;

 private:
  static pb::Listing Tests(uint32_t count) {
    pb::Listing listing;
    for (uint32_t n = 0; n < count; ++n) {
      pb::Test& test = *listing.add_tests();
      test.set_name("t.py::test_" + std::to_string(n));
      test.add_arms(0);
      test.add_arms(1);
    }
    return listing;
  }
};

void Fail(pb::Run& run) { run.set_outcome(pb::Run::FAILED); }

TEST(InterferenceTest, ForkArtefactIsJudgedAloneAndItsFailuresAreStillTold) {
  const pb::Row row =
      Rehearsal(5)
          .Play([](pb::Purpose purpose, uint32_t, pb::Run& run) {
            if (purpose == pb::MEASURE && run.arm() == 1) Fail(run);
          })
          .tests(0);
  EXPECT_EQ(row.verdict(), pb::Row::ok);
  EXPECT_EQ(row.head().passes(), 5U);
  EXPECT_EQ(row.mode(), "alone");
  EXPECT_THAT(row.notes(), Contains(HasSubstr("head failed 5 of 5")));
}

TEST(InterferenceTest, RealBreakageCostsOneRunAlone) {
  Rehearsal rehearsal(5);
  const pb::Report report =
      rehearsal.Play([](pb::Purpose, uint32_t, pb::Run& run) {
        if (run.arm() == 1) Fail(run);
      });
  EXPECT_EQ(report.tests(0).verdict(), pb::Row::broken);
  EXPECT_EQ(rehearsal.results.rounds(0, pb::ALONE).extent(), 1U);
}

TEST(InterferenceTest, CollisionsDoNotHideARealFlake) {
  const pb::Report report =
      Rehearsal(0).Play([](pb::Purpose purpose, uint32_t round, pb::Run& run) {
        run.set_contention(purpose == pb::MEASURE && round % 2 == 0);
        if (run.contention() || (run.arm() == 1 && round % 3 == 0)) Fail(run);
      });
  EXPECT_EQ(report.tests(0).verdict(), pb::Row::flaky);
  EXPECT_EQ(report.tests(0).base().failures(), 0U);
}

TEST(InterferenceTest, RealFlakesAreHardlyEverExcused) {
  std::mt19937 random(4);
  int flaky = 0;
  for (int sweep = 0; sweep < 1'000; ++sweep) {
    const pb::Report report =
        Rehearsal(0).Play([&](pb::Purpose, uint32_t, pb::Run& run) {
          if (run.arm() == 1 && random() % 5 == 0) Fail(run);
        });
    flaky += report.tests(0).verdict() == pb::Row::flaky ? 1 : 0;
  }
  EXPECT_GE(flaky, 975);
}

TEST(PlanningTest, GapsAreFilledAfterARestartAndNothingRunsTwice) {
  std::mt19937 random(5);
  const auto pass = [](pb::Purpose, uint32_t, pb::Run&) {};
  for (int trial = 0; trial < 200; ++trial) {
    Rehearsal rehearsal(12, 4);
    for (uint32_t n = 0; n < 48; ++n) {
      if (random() % 2 == 0) rehearsal.Fill({{n % 4}, n / 4, n / 4 + 1}, pass);
    }
    rehearsal.Play(pass);
    EXPECT_EQ(rehearsal.results.runs(), 96U);
  }
}

TEST(PlanningTest, LongestTestsGoFirstAndSerialOnesApart) {
  Rehearsal rehearsal(5, 4);
  rehearsal.spec.add_serial("t.py::test_0");
  Costs costs;
  costs.Assume({9, 1, 3, 2});
  const auto wants = (*MakeStrategy(rehearsal.spec))->Plan(rehearsal.results);
  const std::vector<Strip> strips =
      MissingWork(rehearsal.spec, rehearsal.results, wants, costs);
  ASSERT_EQ(strips.size(), 2U);
  EXPECT_THAT(strips[0].items, ::testing::ElementsAre(2, 3, 1));
  EXPECT_TRUE(!strips[0].exclusive && strips[1].exclusive);
}

TEST(PlanningTest, LimitsAndEscapingPathsAreRefused) {
  pb::SweepSpec spec = Rehearsal(1'000'000).spec;
  spec.mutable_execution()->set_project("shop");
  EXPECT_TRUE(Validate(spec).ok());
  EXPECT_THAT(SettleListing(spec, Rehearsal(1, 6).results.listing())
                  .status()
                  .ToString(),
              HasSubstr("10 million"));
  spec.mutable_comparison()->set_runs(1);
  EXPECT_THAT(SettleListing(spec, Rehearsal(1, 100'001).results.listing())
                  .status()
                  .ToString(),
              HasSubstr("100,000"));
  spec.add_selectors("tests/../../x.py");
  EXPECT_FALSE(Validate(spec).ok());
}

}  // namespace
}  // namespace reprise
