// Seeded schedules with dropped, repeated and late messages, killed and frozen
// agents, and restarts of the coordinator.
#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "coordinator/scheduler/scheduler.h"

namespace reprise {
namespace {

using Key = std::tuple<SweepId, uint32_t, uint32_t>;  // With test and round.

struct Event {
  enum Kind { kStarted, kResult, kEnded } kind;
  LeaseId lease;
  uint64_t position = 0;
  Key key;  // What the agent really ran.
  Scheduler::Ending ending = Scheduler::Ending::kClean;
};

struct FakeAgent {
  struct Job {
    Scheduler::Grant grant;
    bool started = false;
    uint64_t done = 0;
  };
  AgentId id = 0;
  bool connected = false;
  Instant frozen_until;
  std::deque<Scheduler::Action> orders;
  std::map<LeaseId, Job> jobs;
  std::deque<Event> unacknowledged;
  size_t sent = 0;
};

class World {
 public:
  explicit World(uint64_t seed) : random_(seed), agents_(1 + Below(4)) {
    for (uint64_t sweep = 0, sweeps = 1 + Below(3); sweep < sweeps; ++sweep) {
      const uint64_t tests = 1 + Below(5);
      const uint64_t rounds = 1 + Below(6);
      for (uint32_t n = 0; n < tests * rounds; ++n) {
        wanted_.insert({std::to_string(sweep), n % tests, n / tests});
      }
    }
    for (FakeAgent& agent : agents_) agent.id = ++last_id_;
    Restart();
  }

  // Faults stop after a while, and then all work must get done.
  void Run() {
    for (int step = 0; !open_.empty() && !::testing::Test::HasFailure();
         ++step) {
      ASSERT_LT(step, 20'000) << "the sweeps never end";
      now_ += std::chrono::milliseconds(Below(300));
      FakeAgent& agent = agents_[Below(agents_.size())];
      if (step < 600 && Below(8) == 0) Fault(agent);
      if (now_ >= agent.frozen_until) Act(agent, step < 600);
      Decide();
      if (Below(5) == 0) Flush();
    }
    EXPECT_EQ(disk_, wanted_);
  }

 private:
  uint64_t Below(uint64_t limit) { return random_() % limit; }

  // All that was not flushed is lost.
  void Restart() {
    scheduler_ = Scheduler(++last_id_ * 1'000'000);
    memory_ = disk_;
    open_.clear();
    std::map<SweepId, std::map<uint32_t, std::vector<uint32_t>>> missing;
    for (const Key& key : wanted_) {
      const auto& [sweep, test, round] = key;
      if (!disk_.contains(key)) missing[sweep][round].push_back(test);
    }
    for (const auto& [sweep, rounds] : missing) {
      std::vector<Strip> strips;
      for (const auto& [round, tests] : rounds) {
        if (!strips.empty() && strips.back().items == tests &&
            strips.back().end_round == round) {
          ++strips.back().end_round;
        } else {
          strips.push_back(
              {.items = tests, .first_round = round, .end_round = round + 1});
        }
      }
      scheduler_.AddSweep(sweep, {.owner = std::to_string(Below(2)),
                                  .patience = std::chrono::hours(9)});
      scheduler_.costs(sweep).LearnStartUp(static_cast<double>(Below(3)) / 100);
      scheduler_.AddWork(sweep, std::move(strips));
      open_.insert(sweep);
    }
    for (FakeAgent& agent : agents_) Cut(agent);
  }

  // Messages in flight are dropped, in both directions.
  void Cut(FakeAgent& agent) {
    scheduler_.Disconnect(now_, agent.id);
    agent.connected = false;
    agent.orders.clear();
    agent.sent = 0;
  }

  void Fault(FakeAgent& agent) {
    switch (Below(6)) {
      case 0:
        return Restart();
      case 1:
        return Cut(agent);
      case 2:  // Killed, and another takes its place.
        if (Below(2) == 0) Cut(agent);
        agent = {.id = ++last_id_};
        return;
      case 3:
        agent.frozen_until = now_ + std::chrono::seconds(Below(25));
        return;
      default:  // An old message comes again, perhaps from someone else.
        if (!history_.empty()) {
          const auto& [sender, event] = history_[Below(history_.size())];
          Deliver(Below(2) == 0 ? sender : last_id_ + 1, event);
        }
    }
  }

  void Act(FakeAgent& agent, bool faulty) {
    if (!agent.connected) {
      std::set<LeaseId> held;
      for (const auto& [lease, job] : agent.jobs) held.insert(lease);
      for (const Event& event : agent.unacknowledged) held.insert(event.lease);
      scheduler_.Join(now_, agent.id, {.slots = 2}, held);
      agent.connected = true;
    }
    scheduler_.Hear(now_, agent.id, std::nullopt);
    for (; !agent.orders.empty() && Below(4) != 0; agent.orders.pop_front()) {
      if (const auto* grant =
              std::get_if<Scheduler::Grant>(&agent.orders.front())) {
        agent.jobs[grant->lease] = {*grant};
      } else {
        agent.jobs.erase(
            std::get<Scheduler::Revoke>(agent.orders.front()).lease);
      }
    }
    for (auto job = agent.jobs.begin(); job != agent.jobs.end();) {
      job = Work(agent, job->second, faulty) ? agent.jobs.erase(job)
                                             : std::next(job);
    }
    for (; agent.sent < agent.unacknowledged.size() && Below(6) != 0;
         ++agent.sent) {
      history_.emplace_back(agent.id, agent.unacknowledged[agent.sent]);
      Deliver(agent.id, agent.unacknowledged[agent.sent]);
    }
  }

  // True once the job has ended.
  bool Work(FakeAgent& agent, FakeAgent::Job& job, bool faulty) {
    const Strip& strip = job.grant.strip;
    Event& event = agent.unacknowledged.emplace_back(
        Event{Event::kEnded, job.grant.lease});
    if (faulty && Below(30) == 0) {
      event.ending = Below(2) == 0 ? Scheduler::Ending::kCrash
                                   : Scheduler::Ending::kTransientFault;
    } else if (!job.started) {
      job.started = true;
      event.kind = Event::kStarted;
    } else if (job.done < strip.size() && Below(20) != 0) {
      event = {Event::kResult,
               job.grant.lease,
               job.done,
               {job.grant.sweep, strip.items[job.done % strip.items.size()],
                strip.first_round + job.done / strip.items.size()}};
      ++job.done;
    }
    return event.kind == Event::kEnded;
  }

  void Deliver(AgentId agent, const Event& event) {
    if (event.kind == Event::kStarted)
      scheduler_.Start(now_, agent, event.lease);
    if (event.kind == Event::kEnded)
      scheduler_.End(now_, agent, event.lease, event.ending);
    if (event.kind != Event::kResult) return;
    if (const auto place =
            scheduler_.Accept(agent, event.lease, event.position)) {
      EXPECT_EQ(Key(place->sweep, place->test, place->round), event.key);
      EXPECT_TRUE(memory_.insert(event.key).second)
          << "a run was counted twice";
    }
  }

  void Flush() {
    disk_ = memory_;
    for (FakeAgent& agent : agents_) {
      for (; agent.sent > 0; --agent.sent) agent.unacknowledged.pop_front();
    }
  }

  void Decide() {
    for (const Scheduler::Action& action : scheduler_.Decide(now_)) {
      if (std::holds_alternative<Scheduler::GiveUp>(action)) return Restart();
      if (const auto* done = std::get_if<Scheduler::StageDone>(&action)) {
        Flush();
        open_.erase(done->sweep);
        scheduler_.RemoveSweep(now_, done->sweep);
      }
      for (FakeAgent& agent : agents_) Route(action, agent);
    }
  }

  void Route(const Scheduler::Action& action, FakeAgent& agent) {
    const auto* grant = std::get_if<Scheduler::Grant>(&action);
    const auto* revoke = std::get_if<Scheduler::Revoke>(&action);
    const auto* expel = std::get_if<Scheduler::Expel>(&action);
    if (expel != nullptr && expel->agent == agent.id) Cut(agent);
    if (agent.connected && ((grant != nullptr && grant->agent == agent.id) ||
                            (revoke != nullptr && revoke->agent == agent.id))) {
      agent.orders.push_back(action);
    }
  }

  std::mt19937_64 random_;
  std::vector<FakeAgent> agents_;
  Scheduler scheduler_{1};
  Instant now_;
  uint64_t last_id_ = 0;
  std::set<Key> wanted_;
  std::set<Key> memory_;
  std::set<Key> disk_;
  std::set<SweepId> open_;
  std::vector<std::pair<AgentId, Event>> history_;
};

TEST(SchedulerSimulation, EveryRunIsCountedExactlyOnceInTenThousandSchedules) {
  for (uint64_t seed = 0; seed < 10'000; ++seed) {
    World(seed).Run();
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace reprise
