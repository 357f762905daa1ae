// `explain` and `bisect`, played to their end against simulated tests.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "coordinator/strategies/strategy.h"

namespace reprise {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

using Behave = std::function<void(const pb::Trial&, pb::Run&)>;

void FailIf(bool fails, pb::Run& run) {
  if (fails) run.set_outcome(pb::Run::FAILED);
}

pb::Report Play(const pb::SweepSpec& spec, Results& results,
                const Behave& behave) {
  const auto strategy = *MakeStrategy(spec);
  for (uint64_t before = 1; before != results.runs();) {
    before = results.runs();
    for (const Want& want : strategy->Plan(results)) {
      const uint32_t place =
          want.trial ? results.AddTrial(*want.trial) : want.test;
      for (uint32_t round = results.rounds(place, want.purpose).extent();
           round < want.rounds; ++round) {
        for (const uint32_t arm : results.test(place).arms()) {
          pb::Run run;
          run.set_arm(arm);
          run.set_outcome(pb::Run::PASSED);
          run.set_wall_seconds(0.01);
          behave(results.test(place).trial(), run);
          results.Add(place, want.purpose, round, 0, run, "");
        }
      }
    }
  }
  pb::Report report;
  strategy->Conclude(results, report);
  return report;
}

std::string NameOf(uint32_t test) {
  return absl::StrCat("test_", 100 + test / 50, ".py::test[", test, "]");
}

struct Explained {
  std::vector<std::string> details;
  int64_t orders = 0;
};

Explained Explain(uint32_t tests, uint32_t victim, const Behave& behave,
                  const std::vector<std::string>& agents = {}) {
  pb::SweepSpec spec;
  spec.mutable_execution()->add_arms();
  spec.mutable_execution()->set_runner("pytest");
  spec.mutable_explain()->set_runs(40);
  spec.mutable_explain()->add_zones("UTC");
  spec.mutable_explain()->add_locales("C");
  spec.add_selectors(NameOf(victim));
  pb::Listing listing;
  for (uint32_t n = 0; n < tests; ++n) {
    pb::Test& test = *listing.add_tests();
    test.set_name(NameOf(n));
    test.set_file(test.name().substr(0, test.name().find(':')));
    test.add_arms(0);
  }
  Results results(listing);
  results.surroundings.agents = agents;
  const pb::Report report = Play(spec, results, behave);
  Explained out;
  for (const auto& cause : report.explanation().causes())
    out.details.push_back(cause.detail());
  out.orders = std::ranges::count_if(
      results.listing().tests(), [](const pb::Test& test) {
        return absl::StartsWith(test.trial().label(), "order-");
      });
  return out;
}

bool Follows(const pb::Trial& trial, uint32_t test) {
  return std::ranges::contains(trial.after(), test);
}

TEST(ExplainTest, FindsAPolluterAmongAThousandInThirtyOrders) {
  for (const uint32_t victim : {0, 430, 1'000}) {
    for (uint32_t polluter = 3; polluter < 1'000; polluter += 71) {
      const Explained found =
          Explain(1'001, victim, [&](const pb::Trial& trial, pb::Run& run) {
            FailIf(Follows(trial, polluter), run);
          });
      EXPECT_THAT(found.details,
                  ElementsAre(StartsWith(absl::StrCat(
                      "after ", NameOf(polluter), ", which usually runs ",
                      polluter < victim ? "before" : "after"))));
      EXPECT_LE(found.orders, 30);
    }
  }
}

TEST(ExplainTest, NamesTheNearestPolluterFirstAndThenOthers) {
  EXPECT_THAT(Explain(200, 5,
                      [](const pb::Trial& trial, pb::Run& run) {
                        FailIf(Follows(trial, 70) || Follows(trial, 71), run);
                      })
                  .details,
              ElementsAre(AllOf(StartsWith("after " + NameOf(70)),
                                HasSubstr(NameOf(71)))));
}

TEST(ExplainTest, FindsTwoTestsThatPolluteOnlyTogether) {
  EXPECT_THAT(Explain(1'001, 900,
                      [](const pb::Trial& trial, pb::Run& run) {
                        FailIf(Follows(trial, 7) && Follows(trial, 899), run);
                      })
                  .details,
              ElementsAre(StartsWith(absl::StrCat("after ", NameOf(7), ", ",
                                                  NameOf(899), " together"))));
}

TEST(ExplainTest, ANeighbourThatChangesTheOutputDoesNotHideThePolluter) {
  const Explained found =
      Explain(300, 5, [](const pb::Trial& trial, pb::Run& run) {
        run.set_fingerprint(Follows(trial, 4) ? 1 : 0);
        FailIf(Follows(trial, 250), run);
      });
  EXPECT_THAT(found.details, ElementsAre(StartsWith("after " + NameOf(250))));
}

TEST(ExplainTest, FindsTheAgentAlthoughEveryRunPrintsSomethingElse) {
  uint64_t runs = 0;
  const auto behave = [&](const pb::Trial& trial, pb::Run& run) {
    run.set_fingerprint(++runs);
    FailIf(trial.agent() == "odd", run);
  };
  EXPECT_THAT(Explain(1, 0, behave, {"even", "odd"}).details,
              ElementsAre(StartsWith("on odd, unlike on even, it fails")));
}

TEST(ExplainTest, HardlyEverBlamesAFactorForChance) {
  std::mt19937 random(2);
  int blamed = 0;
  constexpr int kTests = 200;
  for (int test = 0; test < kTests; ++test) {
    std::bernoulli_distribution fails(test % 2 == 0 ? 0.1 : 0.5);
    const auto behave = [&](const pb::Trial&, pb::Run& run) {
      FailIf(fails(random), run);
    };
    blamed += Explain(20, 5, behave).details.empty() ? 0 : 1;
  }
  std::cout << "blamed a factor in " << blamed << " of " << kTests << "\n";
  EXPECT_LE(blamed, 4);
}

// Commit 0 is good, and commit 256 is bad.
pb::Report Bisect(const Behave& behave) {
  pb::SweepSpec spec;
  spec.mutable_bisect()->set_confidence(0.99);
  spec.mutable_bisect()->set_threshold(0.1);
  for (uint32_t n = 0; n <= 256; ++n) {
    spec.mutable_execution()->add_arms();
    pb::Bisect::Commit& commit = *spec.mutable_bisect()->add_commits();
    commit.set_id(absl::StrCat(n));
    if (n > 0) commit.add_parents(n - 1);
  }
  pb::Listing listing;
  listing.add_tests()->add_arms(0);
  listing.mutable_tests(0)->add_arms(256);
  Results results(listing);
  pb::Report report = Play(spec, results, behave);
  report.mutable_summary()->set_runs(results.runs());
  return report;
}

// The share of histories in which it names the culprit, and no other commit.
double ShareRight(int histories, double good_rate, double bad_rate) {
  std::mt19937 random(1);
  int right = 0;
  std::vector<uint64_t> runs;
  for (int history = 0; history < histories; ++history) {
    const uint32_t culprit = 1 + random() % 256;
    const pb::Report report = Bisect([&](const pb::Trial&, pb::Run& run) {
      FailIf(std::bernoulli_distribution(
                 run.arm() >= culprit ? bad_rate : good_rate)(random),
             run);
    });
    right += report.summary().exit_status() == 1 &&
                     report.bisection().culprit() == absl::StrCat(culprit)
                 ? 1
                 : 0;
    runs.push_back(report.summary().runs());
  }
  std::ranges::sort(runs);
  std::cout << "right in " << right << " of " << histories << ", median "
            << runs[runs.size() / 2] << " runs\n";
  return static_cast<double>(right) / histories;
}

TEST(BisectTest, FindsAFlakeOfOneInFive) {
  EXPECT_GE(ShareRight(400, 0, 0.2), 0.96);
}

TEST(BisectTest, FindsARiseInATestThatWasFlakyBefore) {
  EXPECT_GE(ShareRight(200, 0.05, 0.4), 0.95);
}

TEST(BisectTest, AStretchThatAlwaysFailsIsNotTakenForTheFlake) {
  std::mt19937 random(3);
  const pb::Report report = Bisect([&](const pb::Trial&, pb::Run& run) {
    FailIf((run.arm() >= 100 && run.arm() < 160) ||
               (run.arm() >= 200 && random() % 4 == 0),
           run);
  });
  EXPECT_EQ(report.bisection().culprit(), "200");
  EXPECT_THAT(report.bisection().also_possible(), IsEmpty());
}

TEST(BisectTest, LeavesALongStretchThatCannotBeImportedInFewSteps) {
  const pb::Report report = Bisect([](const pb::Trial&, pb::Run& run) {
    const bool broken = run.arm() >= 60 && run.arm() < 190;
    if (broken) run.mutable_output()->set_summary("SyntaxError: invalid");
    FailIf(broken || run.arm() >= 220, run);
  });
  EXPECT_EQ(report.bisection().culprit(), "220");
  EXPECT_LE(std::ranges::count_if(report.bisection().probes(),
                                  &pb::Bisection::Probe::stepped_over),
            15);
}

}  // namespace
}  // namespace reprise
