#include "coordinator/scheduler/scheduler.h"

#include <gmock/gmock.h>

#include <numeric>

namespace reprise {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Ending = Scheduler::Ending;
using Lines = std::vector<std::string>;

// Each verb applies one event and gives all the actions, so an unexpected
// action fails the test. Leases are numbered from 1, and a round of a test
// takes 10 s.
class SchedulerTest : public ::testing::Test {
 protected:
  Lines Join(AgentId agent, Scheduler::AgentTerms terms = {.slots = 1},
             const std::set<LeaseId>& held = {}) {
    alive_.insert(agent);
    scheduler_.Join(now_, agent, std::move(terms), held);
    return Decide();
  }

  Lines Submit(const SweepId& id, uint32_t rounds,
               Scheduler::SweepTerms terms = {}, uint32_t tests = 1,
               float seconds = 10) {
    scheduler_.AddSweep(id, std::move(terms));
    scheduler_.costs(id).Assume(std::vector<float>(tests, seconds));
    Strip strip{.items = std::vector<uint32_t>(tests), .end_round = rounds};
    std::iota(strip.items.begin(), strip.items.end(), 0);
    scheduler_.AddWork(id, {strip});
    return Decide();
  }

  Lines Wait(std::chrono::seconds time) {
    Lines all;
    for (; time > 0s; time -= 1s) {
      now_ += 1s;
      for (const AgentId agent : alive_)
        scheduler_.Hear(now_, agent, std::nullopt);
      std::ranges::copy(Decide(), std::back_inserter(all));
    }
    return all;
  }

  void Start(AgentId agent, LeaseId lease) {
    scheduler_.Start(now_, agent, lease);
  }

  // Starts a lease of one result, delivers it, and ends it.
  Lines Finish(AgentId agent, LeaseId lease) {
    Start(agent, lease);
    EXPECT_TRUE(scheduler_.Accept(agent, lease, 0));
    return End(agent, lease, Ending::kClean);
  }

  Lines End(AgentId agent, LeaseId lease, Ending ending,
            const std::string& message = "") {
    scheduler_.End(now_, agent, lease, ending, message);
    return Decide();
  }

  Lines Decide() {
    Lines lines;
    for (const Scheduler::Action& action : scheduler_.Decide(now_)) {
      lines.push_back(
          std::visit([](const auto& it) { return Text(it); }, action));
    }
    return lines;
  }

  static std::string Text(const Scheduler::Grant& it) {
    return "lease " + std::to_string(it.lease) + " of " + it.sweep + " to " +
           std::to_string(it.agent) + ", attempt " +
           std::to_string(it.strip.attempt);
  }
  static std::string Text(const Scheduler::Revoke& it) {
    return "revoke " + std::to_string(it.lease);
  }
  static std::string Text(const Scheduler::Expel& it) {
    return "expel " + std::to_string(it.agent);
  }
  static std::string Text(const Scheduler::StageDone& it) {
    return it.sweep + " done";
  }
  static std::string Text(const Scheduler::GiveUp& it) {
    const auto* strip = std::get_if<Strip>(&it.cause);
    return "give up " + it.sweep + ": " +
           (strip != nullptr ? "test " + std::to_string(strip->items.at(0))
                             : std::get<0>(it.cause));
  }

  Scheduler scheduler_{1};
  Instant now_;
  std::set<AgentId> alive_;
};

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
