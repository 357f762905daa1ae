#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "coordinator/scheduler/scheduler.h"

namespace reprise {

// Each verb applies one event and gives all the actions, so an unexpected
// action fails the test. Leases are numbered from 1, and a round of a test
// takes 10 s.
class SchedulerTest : public ::testing::Test {
 protected:
  using Ending = Scheduler::Ending;
  using Lines = std::vector<std::string>;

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

  // A round of each test of these strips takes 10 ms.
  Lines SubmitStrips(std::vector<Strip> strips) {
    scheduler_.AddSweep("a", {});
    scheduler_.costs("a").Assume(std::vector<float>(10, 0.01F));
    scheduler_.AddWork("a", std::move(strips));
    return Decide();
  }

  Lines Wait(std::chrono::seconds time) {
    Lines all;
    for (const Instant end = now_ + time; now_ < end;) {
      now_ += std::chrono::seconds(1);
      for (const AgentId agent : alive_)
        scheduler_.Hear(now_, agent, std::nullopt);
      all.append_range(Decide());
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

}  // namespace reprise
