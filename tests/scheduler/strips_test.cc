// How work is cut, and strips that are tied to an agent, whole or exclusive.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/scheduler/fixture.h"

namespace reprise {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST_F(SchedulerTest, PinnedWorkWaitsForItsAgentAndHoldsUpNoOther) {
  Join(1);
  Join(2);
  ASSERT_THAT(SubmitStrips({{.items = {0}, .agent = 2},
                            {.items = {1}, .agent = 2},
                            {.items = {2}}}),
              ElementsAre("lease 1 of a to 1, attempt 1",
                          "lease 2 of a to 2, attempt 1"));
  ASSERT_THAT(Finish(1, 1), IsEmpty());
  ASSERT_THAT(Finish(2, 2), ElementsAre("lease 3 of a to 2, attempt 1"));
  EXPECT_THAT(Finish(2, 3), ElementsAre("a done"));
}

TEST_F(SchedulerTest, OverduePinnedWorkIsNotMovedToAnIdleAgent) {
  Join(1);
  Join(2);
  ASSERT_THAT(SubmitStrips({{.items = {0, 1, 2}, .agent = 1}}),
              ElementsAre(HasSubstr("to 1")));
  Start(1, 1);
  EXPECT_THAT(Wait(30s), IsEmpty());
}

TEST_F(SchedulerTest, StageEndsWithoutTheWorkOfAnAgentThatHasGone) {
  Join(1);
  Join(2);
  SubmitStrips({{.items = {0}, .agent = 1}, {.items = {1}, .agent = 2}});
  ASSERT_THAT(Finish(1, 1), IsEmpty());
  alive_.erase(2);
  EXPECT_THAT(Wait(10s), ElementsAre("expel 2", "a done"));
}

TEST_F(SchedulerTest, StageEndsWithoutTheWorkOfAnAgentThatIsUnfit) {
  Join(1);
  Join(2);
  SubmitStrips({{.items = {0}, .agent = 1}, {.items = {1}, .agent = 2}});
  ASSERT_THAT(Finish(1, 1), IsEmpty());
  ASSERT_THAT(End(2, 2, Ending::kUnfit, "no wheels"), IsEmpty());
  EXPECT_THAT(Wait(1s), ElementsAre("a done"));
}

TEST_F(SchedulerTest, SlowAgentKeepsAllOfAWholeRound) {
  Join(1);
  Join(2);
  ASSERT_THAT(SubmitStrips({{.items = {0, 1, 2}, .whole = true}}),
              ElementsAre(HasSubstr("to 1")));
  Start(1, 1);
  ASSERT_THAT(Wait(30s), IsEmpty());
  for (int position = 0; position < 3; ++position)
    EXPECT_TRUE(scheduler_.Accept(1, 1, position));
}

TEST_F(SchedulerTest, ExclusiveWorkHasTheAgentToItself) {
  Join(1, {.slots = 2});
  ASSERT_THAT(
      SubmitStrips(
          {{.items = {0}}, {.items = {1}, .exclusive = true}, {.items = {2}}}),
      ElementsAre(HasSubstr("lease 1")));
  ASSERT_THAT(Finish(1, 1), ElementsAre(HasSubstr("lease 2")));
  EXPECT_THAT(Finish(1, 2), ElementsAre(HasSubstr("lease 3")));
}

TEST(BacklogTest, WholeRoundsAreNotCutApartHoweverLongTheyTake) {
  Costs costs;
  costs.Assume({60, 60, 60});
  for (const bool whole : {true, false}) {
    Backlog backlog;
    backlog.Add({.items = {0, 1, 2}, .end_round = 2, .whole = whole});
    while (!backlog.empty())
      EXPECT_EQ(backlog.Cut(costs, 8, 1).strip.size(), whole ? 3U : 1U);
  }
}

TEST(BacklogTest, ShardsShrinkTowardTheEndAndCoverAllWork) {
  Costs costs;
  costs.LearnStartUp(0);
  costs.Learn(0, 0.01);
  Backlog backlog;
  backlog.Add({.items = {0}, .end_round = 10'000});
  std::vector<uint64_t> sizes;
  while (!backlog.empty())
    sizes.push_back(backlog.Cut(costs, 4, 1).strip.size());
  EXPECT_EQ(std::reduce(sizes.begin(), sizes.end()), 10'000U);
  EXPECT_TRUE(std::ranges::is_sorted(sizes, std::greater()));
  EXPECT_NEAR(static_cast<double>(sizes.front()), 400, 1);
  EXPECT_LE(sizes.back(), 2U);
}

}  // namespace
}  // namespace reprise
