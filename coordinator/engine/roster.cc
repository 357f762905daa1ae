#include "coordinator/engine/roster.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/connection.h"

namespace reprise {

absl::StatusOr<AgentId> Roster::Admit(std::shared_ptr<AgentPort> port,
                                      const pb::Token& token,
                                      const pb::Hello& hello) {
  if (hello.protocol() != kProtocol || hello.slots() > kMaxSlots) {
    return Problem("the coordinator refuses the agent",
                   "they are different versions of reprise",
                   "install the coordinator's version here",
                   absl::StatusCode::kFailedPrecondition);
  }
  // With the token in it, no agent can pass for one that has another token.
  const AgentId id =
      DigestPrefix(Sha256Of(absl::StrCat(hello.instance(), " ", token.name())));
  if (members_.contains(id)) Detach(id);
  if (by_port_.size() >= kMaxAgents) {
    return absl::FailedPreconditionError(
        "the coordinator has reached its limit of 1,000 agents");
  }
  by_port_[port.get()] = id;
  members_[id] = {std::move(port), token,
                  PrintableLine(hello.name().substr(0, 100)), hello.slots()};
  return id;
}

std::optional<AgentId> Roster::Find(const AgentPort* port) const {
  const auto found = by_port_.find(port);
  return found == by_port_.end() ? std::nullopt : std::optional(found->second);
}

void Roster::Detach(AgentId agent) {
  const std::shared_ptr<AgentPort> port = std::move(at(agent).port);
  if (!port) return;
  by_port_.erase(port.get());
  port->Close(absl::AbortedError("the coordinator has let go of this stream"));
}

void Roster::Remove(AgentId agent) {
  Detach(agent);
  members_.erase(agent);
}

void Roster::Send(AgentId agent, pb::ToAgent order) {
  const auto member = members_.find(agent);
  if (member != members_.end() && member->second.port)
    member->second.port->Send(std::move(order));
}

void Roster::SendLease(AgentId agent, pb::Lease lease,
                       const pb::Execution& execution) {
  if (at(agent).briefed.insert(lease.sweep()).second)
    *lease.mutable_execution() = execution;
  pb::ToAgent order;
  *order.mutable_lease() = std::move(lease);
  Send(agent, std::move(order));
}

void Roster::Forget(const SweepId& sweep) {
  pb::ToAgent order;
  order.set_forget(sweep);
  for (auto& [agent, member] : members_) {
    if (member.briefed.erase(sweep) > 0) Send(agent, order);
  }
}

void Roster::Acknowledge() {
  for (const auto& [agent, sequence] : std::exchange(owed_, {})) {
    pb::ToAgent order;
    order.set_acknowledge(sequence);
    Send(agent, std::move(order));
  }
}

}  // namespace reprise
