#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "coordinator/scheduler/scheduler.h"
#include "proto/service.pb.h"

namespace reprise {

// The coordinator's end of one agent's stream.
class AgentPort {
 public:
  virtual ~AgentPort() = default;
  // These do nothing once the stream has ended.
  virtual void Send(pb::ToAgent order) = 0;
  virtual void Close(const absl::Status& status) = 0;
};

// The agents that the scheduler knows, and the streams that lead to them.
class Roster {
 public:
  struct Member {
    std::shared_ptr<AgentPort> port;  // Null while it is disconnected.
    pb::Token token;
    std::string name;
    uint32_t slots = 0;
    pb::Heartbeat heartbeat;
    // The sweeps whose execution this stream has carried.
    std::set<SweepId> briefed;
  };

  // Closes an earlier stream of the same agent.
  absl::StatusOr<AgentId> Admit(std::shared_ptr<AgentPort> port,
                                const pb::Token& token, const pb::Hello& hello);
  // Nullopt for a stream that was replaced or closed.
  std::optional<AgentId> Find(const AgentPort* port) const;
  void Detach(AgentId agent);
  void Remove(AgentId agent);

  Member& at(AgentId agent) { return members_.at(agent); }
  const std::map<AgentId, Member>& members() const { return members_; }

  void Send(AgentId agent, pb::ToAgent order);
  void SendLease(AgentId agent, pb::Lease lease,
                 const pb::Execution& execution);
  void Forget(const SweepId& sweep);

  // An agent's events up to `sequence` are acknowledged by the next
  // Acknowledge.
  void Owe(AgentId agent, uint64_t sequence) { owed_[agent] = sequence; }
  bool OwesAny() const { return !owed_.empty(); }
  void Acknowledge();

 private:
  std::map<AgentId, Member> members_;
  std::map<const AgentPort*, AgentId> by_port_;
  std::map<AgentId, uint64_t> owed_;
};

}  // namespace reprise
