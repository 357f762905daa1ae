#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "common/base/clock.h"
#include "coordinator/scheduler/backlog.h"

namespace reprise {

using AgentId = uint64_t;
using LeaseId = uint64_t;
using SweepId = std::string;

// Decides which agent gets which shard, and which results count. It has no I/O,
// threads or clock, so the same calls always give the same answers. Call it
// from one thread, with a `now` that never goes backwards. News that is late,
// repeated or from the wrong agent changes nothing.
class Scheduler {
 public:
  // An agent that is silent for this long loses its shards.
  static constexpr std::chrono::seconds kLease{10};
  // Work during which this many agents or slots have died is given up.
  static constexpr int kMaxLosses = 3;

  // Lease ids count up from `first_lease`, which must differ at each restart.
  explicit Scheduler(LeaseId first_lease) : next_lease_(first_lease) {}

  struct SweepTerms {
    std::string owner;  // Owners get equal shares.
    int priority = 0;   // Among the sweeps of one owner.
    std::string project;
    std::set<std::string> labels;
    // How long to keep trying while agents report passing faults.
    Clock::duration patience{};
  };
  void AddSweep(const SweepId& id, SweepTerms terms);
  // StageDone follows once all of this work has results, but for that of agents
  // that have gone or are unfit.
  void AddWork(const SweepId& id, std::vector<Strip> strips);
  Costs& costs(const SweepId& id) { return sweeps_.at(id).costs; }
  // Lets the tests that are running finish, and drops the rest of the work.
  void Curtail(const SweepId& id);
  void RemoveSweep(Instant now, const SweepId& id);

  struct AgentTerms {
    uint32_t slots = 0;
    std::set<std::string> labels;
    std::set<std::string> projects;  // None: all.
  };
  // Also for a reconnection, with the leases that the agent still has in hand.
  void Join(Instant now, AgentId id, AgentTerms terms,
            const std::set<LeaseId>& held);
  // Any message is a sign of life. `capacity` is how many shards it will hold.
  void Hear(Instant now, AgentId id, std::optional<uint32_t> capacity);
  // It gets no new work, and has a short while to come back for the old.
  void Disconnect(Instant now, AgentId id);

  struct Place {
    SweepId sweep;
    uint32_t test = 0;
    uint32_t round = 0;
    int purpose = 0;
    uint32_t attempt = 0;
  };
  // Gives the sweep, if the lease holds.
  std::optional<SweepId> Start(Instant now, AgentId agent, LeaseId id);
  // Gives what a result is of, if it counts. Each place is given exactly once.
  std::optional<Place> Accept(AgentId agent, LeaseId id, uint64_t position);

  enum class Ending {
    kClean,  // What has no result is leased again.
    kCrash,
    kTransientFault,
    kUnfit,  // The agent gets no more of this sweep.
    kFatal,
  };
  // Gives the sweep, if the lease held.
  std::optional<SweepId> End(Instant now, AgentId agent, LeaseId id,
                             Ending ending, const std::string& message = "");

  struct Grant {
    AgentId agent;
    LeaseId lease;
    SweepId sweep;
    Strip strip;
    double budget_seconds;
  };
  struct Revoke {
    AgentId agent;
    LeaseId lease;
  };
  // The agent is forgotten, and must join again.
  struct Expel {
    AgentId agent;
  };
  struct StageDone {
    SweepId sweep;
  };
  // The sweep cannot go on: for a reason, or because this work kills agents.
  struct GiveUp {
    SweepId sweep;
    std::variant<std::string, Strip> cause;
  };
  using Action = std::variant<Grant, Revoke, Expel, StageDone, GiveUp>;

  // What the caller must do now, in order. Call it after each batch of news,
  // and a few times a second. Without `may_grant`, no new work is leased.
  std::vector<Action> Decide(Instant now, bool may_grant = true);

  struct SweepStatus {
    uint64_t outstanding = 0;  // Rounds of single tests.
    uint32_t leases = 0;
    uint32_t started = 0;
    uint32_t fitting_slots = 0;
    std::string fault;  // The last one, if nothing has worked since.
  };
  SweepStatus Status(const SweepId& id) const;

  struct AgentStatus {
    uint32_t busy = 0;
    bool set_aside = false;
  };
  AgentStatus Status(Instant now, AgentId id) const;

  std::vector<AgentId> FittingAgents(const SweepId& id) const;
  // Leases that have ended with their agent or slot.
  uint64_t lost_leases() const { return lost_leases_; }
  bool Holds(AgentId agent, const SweepId& sweep) const;

 private:
  struct Lease {
    AgentId agent = 0;
    SweepId sweep;
    Strip strip;
    uint64_t done = 0;
    uint64_t limit = 0;  // Results from here on have gone to others.
    bool started = false;
    Clock::duration budget{};
    Instant due;

    // The position after the work that is under way.
    uint64_t EndOfStep() const {
      const uint64_t step = strip.whole ? strip.items.size() : 1;
      return started ? (done / step + 1) * step : 0;
    }
  };
  struct Agent {
    AgentTerms terms;
    uint32_t capacity = 0;
    bool connected = true;
    Instant expires;
    std::set<LeaseId> leases;
    // The projects that it has run, whose trees and environments it holds.
    std::set<std::string> warm;
    // Sweeps in a row that failed on it and ran elsewhere.
    int strikes = 0;
    Instant aside_until;
  };
  struct Sweep {
    SweepTerms terms;
    Backlog backlog;
    Costs costs;
    std::set<LeaseId> leases;
    bool in_stage = false;
    bool curtailed = false;
    uint64_t served = 0;  // The turn of its last grant.
    // The agents that have got as far as running it, and those that cannot.
    std::set<AgentId> proven;
    std::set<AgentId> unfit;
    std::map<AgentId, Instant> paused_until;
    std::string fault;
    std::optional<Instant> failing_since;
    // Agents that died while they prepared, with none ever done preparing.
    int lost_preparing = 0;
  };

  Lease* Find(AgentId agent, LeaseId lease);
  // Takes the lease's results from `limit` on away from it.
  void Truncate(Lease& lease, uint64_t limit);
  void Release(LeaseId id, bool lost);
  void Bar(Instant now, AgentId agent, const SweepId& id, Ending ending);
  bool IsHopeless(Instant now, const Sweep& sweep) const;
  void Expire(Instant now);
  void Rebalance(Instant now);
  void GrantAll(Instant now);
  void GrantOne(Instant now, const SweepId& id, AgentId agent, uint32_t slots);
  bool Fits(AgentId id, const Sweep& sweep) const;
  bool MayTake(Instant now, AgentId id, const Sweep& sweep) const;
  std::optional<AgentId> ChooseAgent(Instant now, const Sweep& sweep) const;
  uint32_t FittingSlots(const Sweep& sweep) const;
  void UpdateIdle(AgentId id);

  // Ordered, so that ties break the same way.
  std::map<AgentId, Agent> agents_;
  std::map<SweepId, Sweep> sweeps_;
  std::map<LeaseId, Lease> leases_;
  std::set<AgentId> idle_;
  std::map<std::string, uint64_t> owner_served_;
  std::vector<Action> actions_;
  LeaseId next_lease_;
  uint64_t turn_ = 0;
  uint64_t lost_leases_ = 0;
  bool changed_ = false;
  std::optional<Instant> checked_;
  std::optional<Instant> first_join_;
};

}  // namespace reprise
