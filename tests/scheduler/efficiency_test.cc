// How much of a fleet's slot time goes into runs, in simulated time.
#include <gtest/gtest.h>

#include <cmath>
#include <iostream>
#include <numeric>
#include <queue>
#include <random>

#include "coordinator/scheduler/scheduler.h"

namespace reprise {
namespace {

constexpr double kStartUpSeconds = 0.3;
constexpr double kRoundTripSeconds = 0.05;

// 100 agents of two slots, the slowest four times as slow as the fastest, and
// tests whose times spread as real ones do.
class MixedFleet {
 public:
  MixedFleet(uint64_t seed, uint32_t tests, uint32_t rounds) {
    std::mt19937_64 random(seed);
    std::lognormal_distribution<> seconds(std::log(0.2), 1);
    std::uniform_real_distribution<> slowness(0.5, 2);
    Strip all{.items = std::vector<uint32_t>(tests), .end_round = rounds};
    std::ranges::iota(all.items, 0);
    while (seconds_.size() < tests) seconds_.push_back(seconds(random));
    for (AgentId agent = 1; agent <= kAgents; ++agent) {
      slowness_[agent] = slowness(random);
      scheduler_.Join(Time(), agent, {.slots = kSlots}, {});
    }
    scheduler_.AddSweep("it", {.patience = std::chrono::hours(1)});
    scheduler_.AddWork("it", {all});
  }

  // The shares of all slot time, up to the last result, that went into runs
  // that count, and into starting their interpreters.
  std::pair<double, double> Use() {
    for (double heard = 0; Decide();) {
      const auto [time, lease] = steps_.top();
      now_ = std::min(time, now_ + 0.1);
      for (; heard < now_; ++heard) {
        for (AgentId agent = 1; agent <= kAgents; ++agent)
          scheduler_.Hear(Time(), agent, std::nullopt);
      }
      if (now_ < time) continue;
      steps_.pop();
      if (jobs_.contains(lease)) Step(jobs_.at(lease));
    }
    const double all = now_ * kAgents * kSlots;
    return {used_ / all, starting_ / all};
  }

 private:
  static constexpr AgentId kAgents = 100;
  static constexpr uint32_t kSlots = 2;

  struct Job {
    Scheduler::Grant grant;
    double end_of_budget = 0;
    uint64_t done = 0;
    double running = 0;  // The length of the run that is under way.
  };

  Instant Time() const { return Instant() + FromSeconds(now_); }

  bool Decide() {
    for (const Scheduler::Action& action : scheduler_.Decide(Time())) {
      if (std::holds_alternative<Scheduler::StageDone>(action)) return false;
      if (const auto* revoke = std::get_if<Scheduler::Revoke>(&action))
        jobs_.erase(revoke->lease);
      if (const auto* grant = std::get_if<Scheduler::Grant>(&action)) {
        jobs_[grant->lease] = {*grant, now_ + grant->budget_seconds};
        steps_.emplace(now_ + kRoundTripSeconds, grant->lease);
      }
    }
    return !steps_.empty();
  }

  void Step(Job& job) {
    const auto [agent, lease, sweep, strip, budget] = job.grant;
    const auto test = [&items = job.grant.strip.items, &job] {
      return items[job.done % items.size()];
    };
    if (job.running == 0) {
      scheduler_.Start(Time(), agent, lease);
    } else {
      if (scheduler_.Accept(agent, lease, job.done)) used_ += job.running;
      scheduler_.costs(sweep).Learn(test(), job.running);
      if (++job.done == strip.size() || now_ > job.end_of_budget) {
        scheduler_.End(Time(), agent, lease, Scheduler::Ending::kClean);
        jobs_.erase(lease);
        return;
      }
    }
    job.running = seconds_[test()] * slowness_[agent];
    const bool new_round = job.done % strip.items.size() == 0;
    const double start_up = new_round ? kStartUpSeconds * slowness_[agent] : 0;
    starting_ += start_up;
    steps_.emplace(now_ + start_up + job.running, lease);
  }

  using Due = std::pair<double, LeaseId>;
  Scheduler scheduler_{1};
  std::vector<double> seconds_;
  std::map<AgentId, double> slowness_;
  std::map<LeaseId, Job> jobs_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> steps_;
  double now_ = 0;
  double used_ = 0;
  double starting_ = 0;
};

TEST(SchedulerSimulation, AHundredAgentsOfMixedSpeedAreKeptBusy) {
  for (const auto& [tests, rounds] : {std::pair(500U, 100U), {5'000U, 20U}}) {
    const auto [runs, start_ups] = MixedFleet(tests, tests, rounds).Use();
    std::cout << tests << " tests x " << rounds << " rounds: " << 100 * runs
              << "% of slot time in runs, " << 100 * start_ups
              << "% in start-ups\n";
    EXPECT_GE(runs + start_ups, 0.9);
  }
}

}  // namespace
}  // namespace reprise
