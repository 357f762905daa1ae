// Leases and their fates. granting.cc chooses who gets the next one.
#include "coordinator/scheduler/scheduler.h"

#include <algorithm>
#include <utility>

namespace reprise {
namespace {

using std::chrono::seconds;

// How long an agent whose stream broke has to come back.
constexpr seconds kReconnection(5);
constexpr seconds kPauseAfterFault(3);
constexpr std::chrono::milliseconds kCheckPeriod(100);
// A longer gap between checks means that the coordinator itself stood still.
constexpr seconds kStall(3);
// A sweep that has run nowhere is given up once this many agents are unfit.
constexpr size_t kMaxUnfit = 8;
constexpr int kMaxStrikes = 3;
constexpr std::chrono::minutes kSetAside(10);

}  // namespace

void Scheduler::AddSweep(const SweepId& id, SweepTerms terms) {
  sweeps_[id].terms = std::move(terms);
}

void Scheduler::AddWork(const SweepId& id, std::vector<Strip> strips) {
  Sweep& sweep = sweeps_.at(id);
  for (Strip& strip : strips) sweep.backlog.Add(std::move(strip));
  sweep.in_stage = changed_ = true;
}

void Scheduler::Curtail(const SweepId& id) {
  Sweep& sweep = sweeps_.at(id);
  sweep.curtailed = changed_ = true;
  sweep.backlog.Clear();
  for (const LeaseId held : sweep.leases) {
    Lease& lease = leases_.at(held);
    Truncate(lease, lease.EndOfStep());
  }
}

void Scheduler::RemoveSweep(Instant now, const SweepId& id) {
  Sweep& sweep = sweeps_.at(id);
  for (const LeaseId lease : std::set(sweep.leases)) {
    actions_.emplace_back(Revoke{leases_.at(lease).agent, lease});
    Release(lease, false);
  }
  for (const AgentId unfit : sweep.unfit) {
    const auto agent = agents_.find(unfit);
    if (agent != agents_.end() && !sweep.proven.empty() &&
        ++agent->second.strikes >= kMaxStrikes) {
      agent->second.aside_until = now + kSetAside;
    }
  }
  sweeps_.erase(id);
}

void Scheduler::Join(Instant now, AgentId id, AgentTerms terms,
                     const std::set<LeaseId>& held) {
  Agent& agent = agents_[id];
  first_join_ = first_join_.value_or(now);
  agent.capacity = terms.slots;
  agent.terms = std::move(terms);
  agent.connected = true;
  agent.expires = now + kLease;
  for (const LeaseId lease : std::set(agent.leases)) {
    if (!held.contains(lease)) Release(lease, false);
  }
  for (const LeaseId lease : held) {
    if (!agent.leases.contains(lease)) actions_.emplace_back(Revoke{id, lease});
  }
  UpdateIdle(id);
}

void Scheduler::Hear(Instant now, AgentId id,
                     std::optional<uint32_t> capacity) {
  const auto found = agents_.find(id);
  if (found == agents_.end() || !found->second.connected) return;
  Agent& agent = found->second;
  agent.expires = now + kLease;
  if (!capacity || *capacity == agent.capacity) return;
  agent.capacity = std::min(*capacity, agent.terms.slots);
  UpdateIdle(id);
}

void Scheduler::Disconnect(Instant now, AgentId id) {
  const auto found = agents_.find(id);
  if (found == agents_.end()) return;
  found->second.connected = false;
  found->second.expires = std::min(found->second.expires, now + kReconnection);
  UpdateIdle(id);
}

void Scheduler::UpdateIdle(AgentId id) {
  const Agent& agent = agents_.at(id);
  if (agent.connected && agent.leases.size() < agent.capacity) {
    idle_.insert(id);
  } else {
    idle_.erase(id);
  }
  changed_ = true;
}

Scheduler::Lease* Scheduler::Find(AgentId agent, LeaseId lease) {
  const auto found = leases_.find(lease);
  return found != leases_.end() && found->second.agent == agent ? &found->second
                                                                : nullptr;
}

std::optional<SweepId> Scheduler::Start(Instant now, AgentId agent,
                                        LeaseId id) {
  Lease* lease = Find(agent, id);
  if (lease == nullptr || lease->started) return std::nullopt;
  SweepId sweep = lease->sweep;
  lease->started = true;
  lease->due = now + lease->budget;
  if (!sweeps_.at(sweep).unfit.contains(agent))
    sweeps_.at(sweep).proven.insert(agent);
  agents_.at(agent).warm.insert(sweeps_.at(sweep).terms.project);
  agents_.at(agent).strikes = 0;
  if (lease->limit == 0) {
    actions_.emplace_back(Revoke{agent, id});
    Release(id, false);
  }
  return sweep;
}

std::optional<Scheduler::Place> Scheduler::Accept(AgentId agent, LeaseId id,
                                                  uint64_t position) {
  Lease* lease = Find(agent, id);
  if (lease == nullptr || lease->strip.listing || position != lease->done ||
      position >= lease->limit) {
    return std::nullopt;
  }
  const Strip& strip = lease->strip;
  const uint64_t width = strip.items.size();
  Place place{lease->sweep, strip.items[position % width],
              static_cast<uint32_t>(strip.first_round + position / width),
              strip.purpose, strip.attempt};
  Sweep& sweep = sweeps_.at(lease->sweep);
  sweep.fault.clear();
  sweep.failing_since.reset();
  if (++lease->done == lease->limit && lease->limit < strip.size()) {
    actions_.emplace_back(Revoke{agent, id});
    Release(id, false);
  }
  return place;
}

std::optional<SweepId> Scheduler::End(Instant now, AgentId agent, LeaseId id,
                                      Ending ending,
                                      const std::string& message) {
  Lease* lease = Find(agent, id);
  if (lease == nullptr) return std::nullopt;
  SweepId sweep = lease->sweep;
  const bool counts = lease->limit > 0;
  if (lease->strip.listing && ending == Ending::kClean)
    lease->done = lease->limit;
  Release(id, ending == Ending::kCrash);
  if (ending != Ending::kClean) {
    sweeps_.at(sweep).fault = message;
    Bar(now, agent, sweep, ending);
  }
  if (!counts && ending == Ending::kClean) return std::nullopt;
  return sweep;
}

void Scheduler::Bar(Instant now, AgentId agent, const SweepId& id,
                    Ending ending) {
  Sweep& sweep = sweeps_.at(id);
  sweep.paused_until[agent] = now + kPauseAfterFault;
  if (ending == Ending::kUnfit) {
    sweep.unfit.insert(agent);
    sweep.proven.erase(agent);
  }
  if (ending == Ending::kTransientFault)
    sweep.failing_since = sweep.failing_since.value_or(now);
  if (ending == Ending::kFatal || IsHopeless(now, sweep)) {
    actions_.emplace_back(GiveUp{id, sweep.fault});
  }
}

bool Scheduler::IsHopeless(Instant now, const Sweep& sweep) const {
  if (sweep.failing_since && now - *sweep.failing_since >= sweep.terms.patience)
    return true;
  // An agent on which the sweep has run may come back, or another like it.
  if (sweep.unfit.empty() || !sweep.proven.empty()) return false;
  // Just after a start, the agents are still joining.
  if (now - first_join_.value_or(now) <
      std::min<Clock::duration>(kReconnection, sweep.terms.patience)) {
    return false;
  }
  return sweep.unfit.size() >= kMaxUnfit ||
         std::ranges::none_of(agents_, [&](const auto& other) {
           return Fits(other.first, sweep);
         });
}

void Scheduler::Truncate(Lease& lease, uint64_t limit) {
  if (limit >= lease.limit) return;
  std::vector<Strip> rest =
      lease.strip.Slice(limit, std::exchange(lease.limit, limit));
  for (Strip& strip : rest) ++strip.attempt;
  Sweep& sweep = sweeps_.at(lease.sweep);
  if (!sweep.curtailed) sweep.backlog.Return(std::move(rest));
  changed_ = true;
}

void Scheduler::Release(LeaseId id, bool lost) {
  Lease& lease = leases_.at(id);
  Sweep& sweep = sweeps_.at(lease.sweep);
  lost_leases_ += lost ? 1 : 0;
  if (lost && lease.started && lease.done < lease.limit) {
    // The test that was running goes on by itself, so that only it is blamed.
    Truncate(lease, lease.done + 1);
    lease.strip = lease.strip.Slice(lease.done, lease.limit).front();
    lease.done = 0;
    lease.limit = 1;
    if (++lease.strip.losses >= kMaxLosses)
      actions_.emplace_back(GiveUp{lease.sweep, lease.strip});
  }
  if (lost && !lease.started && sweep.proven.empty() &&
      ++sweep.lost_preparing > kMaxLosses) {
    actions_.emplace_back(GiveUp{
        lease.sweep,
        "agents or their slots keep dying while they prepare this sweep: see "
        "whether its setup or build kills processes or exhausts memory"});
  }
  Truncate(lease, lease.done);
  sweep.leases.erase(id);
  agents_.at(lease.agent).leases.erase(id);
  UpdateIdle(lease.agent);
  leases_.erase(id);
}

void Scheduler::Expire(Instant now) {
  const Clock::duration gap = now - checked_.value_or(now);
  for (auto entry = agents_.begin(); entry != agents_.end();) {
    auto& [id, agent] = *entry;
    if (gap > kStall)
      agent.expires = std::min(agent.expires + gap, now + kLease);
    if (now < agent.expires) {
      ++entry;
      continue;
    }
    for (const LeaseId lease : std::set(agent.leases)) Release(lease, true);
    actions_.emplace_back(Expel{id});
    idle_.erase(id);
    entry = agents_.erase(entry);
  }
}

std::vector<Scheduler::Action> Scheduler::Decide(Instant now, bool may_grant) {
  if (!checked_ || now - *checked_ >= kCheckPeriod) {
    Expire(now);
    Rebalance(now);
    for (auto& [id, sweep] : sweeps_) {
      sweep.backlog.DropPinned([&, &it = sweep](AgentId agent) {
        return !agents_.contains(agent) || !Fits(agent, it);
      });
      if (!sweep.failing_since && IsHopeless(now, sweep))
        actions_.emplace_back(GiveUp{id, sweep.fault});
    }
    checked_ = now;
    changed_ = true;
  }
  if (changed_) {
    // Work that is about to be given up must not be leased once more.
    const bool giving_up =
        std::ranges::any_of(actions_, [](const Action& action) {
          return std::holds_alternative<GiveUp>(action);
        });
    if (giving_up) return std::exchange(actions_, {});
    if (may_grant) GrantAll(now);
    for (auto& [id, sweep] : sweeps_) {
      if (sweep.in_stage && sweep.backlog.empty() &&
          std::ranges::all_of(sweep.leases, [&](LeaseId it) {
            return leases_.at(it).limit == 0;
          })) {
        sweep.in_stage = false;
        actions_.emplace_back(StageDone{id});
      }
    }
    changed_ = false;
  }
  return std::exchange(actions_, {});
}

}  // namespace reprise
