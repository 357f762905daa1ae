#include "coordinator/scheduler/scheduler.h"

#include <gmock/gmock.h>

#include "tests/scheduler/fixture.h"

namespace reprise {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST_F(SchedulerTest, SilentAgentLosesItsShardAndItsLateResultDoesNotCount) {
  ASSERT_THAT(Join(1), IsEmpty());
  ASSERT_THAT(Submit("a", 1), ElementsAre("lease 1 of a to 1, attempt 1"));

  // It goes quiet. A second agent arrives, but the lease still holds.
  alive_.clear();
  ASSERT_THAT(Wait(9s), IsEmpty());
  ASSERT_THAT(Join(2), IsEmpty());

  ASSERT_THAT(Wait(1s), ElementsAre("expel 1", "lease 2 of a to 2, attempt 2"));
  EXPECT_FALSE(scheduler_.Accept(1, 1, 0));
  EXPECT_THAT(Finish(2, 2), ElementsAre("a done"));
}

TEST_F(SchedulerTest, AgentReportsOnlyOnItsOwnLeaseAndOnlyOnce) {
  Join(1);
  Submit("a", 1);
  Join(2);
  EXPECT_FALSE(scheduler_.Holds(2, "a"));
  EXPECT_FALSE(scheduler_.Accept(2, 1, 0));
  EXPECT_THAT(End(2, 1, Ending::kFatal), IsEmpty());
  EXPECT_TRUE(scheduler_.Accept(1, 1, 0));
  EXPECT_FALSE(scheduler_.Accept(1, 1, 0));
  EXPECT_FALSE(scheduler_.Accept(1, 1, 1));
}

TEST_F(SchedulerTest, ReconnectionKeepsWhatTheAgentHoldsAndRevokesTheRest) {
  Join(1);
  Submit("a", 1);
  scheduler_.Disconnect(now_, 1);
  ASSERT_THAT(Wait(4s), IsEmpty());
  EXPECT_THAT(Join(1, {.slots = 1}, {1, 99}), ElementsAre("revoke 99"));
  EXPECT_THAT(Finish(1, 1), ElementsAre("a done"));
}

TEST(Backlog, QuickWorkIsSharedAmongTheSlots) {
  Costs costs;
  costs.Assume({0.0005F});
  costs.LearnStartUp(0);
  Backlog backlog;
  backlog.Add({.items = {0}, .end_round = 5'000});
  EXPECT_LE(backlog.Cut(costs, 2, 1).strip.size(), 2'500);
}

TEST_F(SchedulerTest, StalledCoordinatorDoesNotBlameItsAgents) {
  Join(1);
  Submit("a", 1);
  now_ += 60s;
  EXPECT_THAT(Decide(), IsEmpty());
}

TEST_F(SchedulerTest, SmallSweepOfAnotherOwnerGetsTheNextSlot) {
  Join(1);
  Submit("nightly", 1'000, {.owner = "ci", .priority = 9});
  ASSERT_THAT(Submit("small", 1, {.owner = "laptop"}), IsEmpty());
  EXPECT_THAT(Finish(1, 1), ElementsAre("lease 2 of small to 1, attempt 1"));
}

TEST_F(SchedulerTest, OwnersShareSlotsEquallyHoweverManySweepsTheyHave) {
  for (const char* id : {"ci1", "ci2", "ci3"}) Submit(id, 100, {.owner = "ci"});
  Submit("mine", 100, {.owner = "laptop"});
  EXPECT_THAT(Join(1, {.slots = 8}), Contains(HasSubstr("of mine")).Times(4));
}

TEST_F(SchedulerTest, PriorityOrdersTheSweepsOfOneOwner) {
  Submit("low", 100);
  Submit("urgent", 2, {.priority = 1});
  EXPECT_THAT(
      Join(1, {.slots = 3}),
      ElementsAre(HasSubstr("urgent"), HasSubstr("urgent"), HasSubstr("low")));
}

TEST_F(SchedulerTest, LabelsAndProjectsChooseAgents) {
  Submit("a", 1, {.project = "shop", .labels = {"gpu"}});
  EXPECT_THAT(Join(1), IsEmpty());
  EXPECT_THAT(Join(2, {1, {"gpu"}, {"other"}}), IsEmpty());
  EXPECT_THAT(Join(3, {1, {"big", "gpu"}, {"shop"}}),
              ElementsAre("lease 1 of a to 3, attempt 1"));
}

TEST_F(SchedulerTest, AgentThatHoldsTheProjectIsPreferred) {
  Join(2);
  Submit("first", 1, {.project = "shop"});
  Finish(2, 1);
  Join(1);
  EXPECT_THAT(Submit("second", 1, {.project = "shop"}),
              ElementsAre(HasSubstr("to 2")));
}

TEST_F(SchedulerTest, TestThatKeepsKillingAgentsIsNamed) {
  Join(1);
  Submit("a", 1, {}, 3, 0.01F);
  Start(1, 1);
  ASSERT_TRUE(scheduler_.Accept(1, 1, 0));
  End(1, 1, Ending::kCrash);
  for (const LeaseId lease : {2, 3}) {
    ASSERT_THAT(Wait(3s),
                ElementsAre(HasSubstr("lease " + std::to_string(lease))));
    Start(1, lease);
    EXPECT_EQ(End(1, lease, Ending::kCrash),
              lease == 3 ? Lines{"give up a: test 1"} : Lines());
  }
}

TEST_F(SchedulerTest, FailedSetupMovesOnAndFailsTheSweepOnlyWhenNoAgentIsLeft) {
  Join(1);
  Join(2);
  Submit("a", 1);
  EXPECT_THAT(End(1, 1, Ending::kUnfit, "no wheels"),
              ElementsAre("lease 2 of a to 2, attempt 2"));
  EXPECT_THAT(End(2, 2, Ending::kUnfit, "no wheels"),
              ElementsAre("give up a: no wheels"));
}

TEST_F(SchedulerTest, AgentThatKeepsFailingWhereOthersSucceedIsSetAside) {
  Join(1);
  Join(2);
  for (LeaseId lease = 1; lease < 7; lease += 2) {
    const std::string id = std::to_string(lease);
    ASSERT_THAT(Submit(id, 1, {.project = id}), ElementsAre(HasSubstr("to 1")));
    End(1, lease, Ending::kUnfit);
    Finish(2, lease + 1);
    scheduler_.RemoveSweep(now_, id);
  }
  EXPECT_TRUE(scheduler_.Status(now_, 1).set_aside);
  EXPECT_THAT(Submit("next", 5), ElementsAre(HasSubstr("to 2")));
}

TEST_F(SchedulerTest, FullDiskIsTriedAgainUntilPatienceRunsOut) {
  Join(1);
  Submit("a", 1, {.patience = 3s});
  ASSERT_THAT(End(1, 1, Ending::kTransientFault, "disk full"), IsEmpty());
  ASSERT_THAT(Wait(3s), ElementsAre("lease 2 of a to 1, attempt 2"));
  EXPECT_THAT(End(1, 2, Ending::kTransientFault, "disk full"),
              ElementsAre("give up a: disk full"));
}

TEST_F(SchedulerTest, SlowAgentKeepsOnlyTheTestThatItIsRunning) {
  Join(1);
  Join(2);
  // A round of ten quick tests each. Agent 2 finishes, and agent 1 does not.
  Submit("a", 2, {}, 10, 0.01F);
  Start(1, 1);
  Start(2, 2);
  for (int position = 0; position < 10; ++position)
    ASSERT_TRUE(scheduler_.Accept(2, 2, position));
  ASSERT_THAT(End(2, 2, Ending::kClean), IsEmpty());

  EXPECT_THAT(Wait(2s), ElementsAre("lease 3 of a to 2, attempt 2"));
  EXPECT_TRUE(scheduler_.Accept(1, 1, 0));
  EXPECT_FALSE(scheduler_.Accept(1, 1, 1));
  EXPECT_THAT(Decide(), ElementsAre("revoke 1"));
}

TEST_F(SchedulerTest,
       AgentThatIsSlowToPrepareGetsARivalAndTheFirstToStartWins) {
  Join(1);
  Join(2);
  ASSERT_THAT(Submit("a", 1, {}, 1, 0.01F),
              ElementsAre("lease 1 of a to 1, attempt 1"));
  ASSERT_THAT(Wait(7s), ElementsAre("lease 2 of a to 2, attempt 2"));
  ASSERT_THAT(Wait(3s), IsEmpty());
  Start(1, 1);
  EXPECT_THAT(Wait(1s),
              ElementsAre("revoke 1", "lease 3 of a to 1, attempt 3"));
}

TEST_F(SchedulerTest, SetupThatKeepsKillingItsSlotEndsTheSweep) {
  Join(1);
  Submit("a", 1);
  for (const LeaseId lease : {1, 2, 3}) {
    ASSERT_THAT(End(1, lease, Ending::kCrash), IsEmpty());
    Wait(3s);
  }
  EXPECT_THAT(End(1, 4, Ending::kCrash),
              ElementsAre(HasSubstr("setup or build")));
}

TEST_F(SchedulerTest, TestsThatWereLostTogetherAreTriedApart) {
  Join(1, {.slots = 2});
  Submit("killer", 1);
  Submit("bystander", 1);
  Start(1, 1);
  Start(1, 2);
  alive_.clear();
  ASSERT_THAT(Wait(10s), ElementsAre("expel 1"));
  EXPECT_THAT(Join(2, {.slots = 2}), ElementsAre(HasSubstr("killer")));
}

TEST_F(SchedulerTest, CurtailingLetsTheRunningTestFinish) {
  Join(1);
  Submit("a", 100, {}, 10, 0.01F);
  Start(1, 1);
  scheduler_.Curtail("a");
  ASSERT_THAT(Decide(), IsEmpty());
  ASSERT_TRUE(scheduler_.Accept(1, 1, 0));
  EXPECT_THAT(Decide(), ElementsAre("revoke 1", "a done"));
}

TEST_F(SchedulerTest, DrainingAgentGetsNoMoreWork) {
  Join(1);
  Submit("a", 5);
  scheduler_.Hear(now_, 1, 0);
  EXPECT_THAT(Finish(1, 1), Not(Contains(HasSubstr("lease"))));
}

}  // namespace
}  // namespace reprise
