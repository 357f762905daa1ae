// Who gets the next lease, and what the scheduler tells of its state.
#include <algorithm>
#include <tuple>

#include "coordinator/scheduler/scheduler.h"

namespace reprise {
namespace {

// How long an agent may prepare before another is asked to as well. It doubles
// with each attempt.
constexpr std::chrono::seconds kPreparing(5);

}  // namespace

bool Scheduler::Fits(AgentId id, const Sweep& sweep) const {
  const AgentTerms& terms = agents_.at(id).terms;
  return !sweep.unfit.contains(id) &&
         std::ranges::includes(terms.labels, sweep.terms.labels) &&
         (terms.projects.empty() ||
          terms.projects.contains(sweep.terms.project));
}

uint32_t Scheduler::FittingSlots(const Sweep& sweep) const {
  uint32_t slots = 0;
  for (const auto& [id, agent] : agents_) {
    if (agent.connected && Fits(id, sweep)) slots += agent.capacity;
  }
  return slots;
}

bool Scheduler::MayTake(Instant now, AgentId id, const Sweep& sweep) const {
  const auto paused = sweep.paused_until.find(id);
  if (!Fits(id, sweep) ||
      (paused != sweep.paused_until.end() && now < paused->second))
    return false;
  const Strip none;
  const Strip* const open =
      sweep.backlog.empty() ? &none : sweep.backlog.Next(id);
  if (open == nullptr) return false;
  const Strip& next = *open;
  return std::ranges::none_of(agents_.at(id).leases, [&](LeaseId held) {
    const Lease& lease = leases_.at(held);
    // Tests that were running when an agent died are kept apart, so that the
    // one at fault takes no other with it again.
    if (next.losses > 0 && lease.strip.losses > 0) return true;
    // An agent that is still preparing gets no second lease of work that it
    // lost.
    return sweep.leases.contains(held) &&
           (next.exclusive || lease.strip.exclusive || lease.limit == 0);
  });
}

std::optional<AgentId> Scheduler::ChooseAgent(Instant now,
                                              const Sweep& sweep) const {
  const auto rank = [&](AgentId id) {
    const Agent& agent = agents_.at(id);
    return std::tuple(now < agent.aside_until, !sweep.proven.contains(id),
                      !agent.warm.contains(sweep.terms.project),
                      agent.leases.size());
  };
  std::optional<AgentId> best;
  for (const AgentId id : idle_) {
    if (MayTake(now, id, sweep) && (!best || rank(id) < rank(*best))) best = id;
  }
  // One that is set aside works only where no other could.
  const bool others_fit =
      best &&
      (sweep.backlog.empty() || sweep.backlog.Next(*best)->agent == 0) &&
      now < agents_.at(*best).aside_until &&
      std::ranges::any_of(
          agents_,
          [&](const auto& other) {
            return now >= other.second.aside_until && other.second.connected &&
                   Fits(other.first, sweep);
          });
  return others_fit ? std::nullopt : best;
}

void Scheduler::GrantAll(Instant now) {
  std::map<std::string, size_t> held;
  std::vector<SweepId> waiting;
  for (const auto& [id, sweep] : sweeps_) {
    held[sweep.terms.owner] += sweep.leases.size();
    if (!sweep.backlog.empty()) waiting.push_back(id);
  }
  const auto rank = [&](const SweepId& id) {
    const Sweep& sweep = sweeps_.at(id);
    return std::tuple(held[sweep.terms.owner], owner_served_[sweep.terms.owner],
                      -int64_t{sweep.terms.priority}, sweep.leases.size(),
                      sweep.served);
  };
  std::map<SweepId, uint32_t> slots;
  while (!waiting.empty() && !idle_.empty()) {
    const auto next = std::ranges::min_element(waiting, {}, rank);
    Sweep& sweep = sweeps_.at(*next);
    const std::optional<AgentId> agent = ChooseAgent(now, sweep);
    if (agent) {
      if (!slots.contains(*next)) slots[*next] = FittingSlots(sweep);
      GrantOne(now, *next, *agent, slots[*next]);
      ++held[sweep.terms.owner];
    }
    if (!agent || sweep.backlog.empty()) waiting.erase(next);
  }
}

void Scheduler::GrantOne(Instant now, const SweepId& id, AgentId agent,
                         uint32_t slots) {
  Sweep& sweep = sweeps_.at(id);
  const auto [strip, expected] = sweep.backlog.Cut(sweep.costs, slots, agent);
  const double budget = 1.5 * expected + 2 * sweep.costs.start_up() + 0.5;
  const LeaseId lease = next_lease_++;
  leases_[lease] = {.agent = agent,
                    .sweep = id,
                    .strip = strip,
                    .limit = strip.size(),
                    .budget = FromSeconds(budget),
                    .due = now + FromSeconds(budget)};
  sweep.leases.insert(lease);
  sweep.served = owner_served_[sweep.terms.owner] = ++turn_;
  agents_.at(agent).leases.insert(lease);
  UpdateIdle(agent);
  actions_.emplace_back(Grant{agent, lease, id, strip, budget});
}

// Moves work that an overdue lease has not begun to a slot that has none. The
// test that is running stays: a run that takes long may be about to time out,
// and a second try elsewhere would hide that failure.
void Scheduler::Rebalance(Instant now) {
  for (auto& [id, sweep] : sweeps_) {
    const std::optional<AgentId> taker =
        sweep.backlog.empty() ? ChooseAgent(now, sweep) : std::nullopt;
    if (!taker) continue;
    const bool ready = sweep.proven.contains(*taker);
    for (const LeaseId held : sweep.leases) {
      Lease& lease = leases_.at(held);
      const Instant due =
          lease.due +
          (ready ? Clock::duration()
                 : kPreparing * (1 << std::min(lease.strip.attempt - 1, 8U)));
      if (now < due || lease.strip.agent != 0 ||
          (!lease.started && lease.agent == *taker))
        continue;
      Truncate(lease, lease.EndOfStep());
    }
  }
}

Scheduler::SweepStatus Scheduler::Status(const SweepId& id) const {
  const Sweep& sweep = sweeps_.at(id);
  SweepStatus status{.outstanding = sweep.backlog.size(),
                     .leases = static_cast<uint32_t>(sweep.leases.size()),
                     .fitting_slots = FittingSlots(sweep),
                     .fault = sweep.fault};
  for (const LeaseId held : sweep.leases) {
    const Lease& lease = leases_.at(held);
    status.outstanding += lease.limit - lease.done;
    status.started += lease.started ? 1 : 0;
  }
  return status;
}

std::vector<AgentId> Scheduler::FittingAgents(const SweepId& id) const {
  std::vector<AgentId> fitting;
  for (const auto& [agent, state] : agents_) {
    if (state.connected && state.capacity > 0 && Fits(agent, sweeps_.at(id)))
      fitting.push_back(agent);
  }
  return fitting;
}

Scheduler::AgentStatus Scheduler::Status(Instant now, AgentId id) const {
  const Agent& agent = agents_.at(id);
  return {static_cast<uint32_t>(agent.leases.size()), now < agent.aside_until};
}

bool Scheduler::Holds(AgentId agent, const SweepId& sweep) const {
  return agents_.contains(agent) &&
         std::ranges::any_of(agents_.at(agent).leases, [&](LeaseId it) {
           return leases_.at(it).sweep == sweep;
         });
}

}  // namespace reprise
