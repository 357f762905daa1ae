#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "agent/link/outbox.h"
#include "common/base/clock.h"
#include "common/rpc/connection.h"
#include "proto/service.grpc.pb.h"

namespace reprise {

// An agent's stream to its coordinator, dialled again whenever it breaks.
class Link {
 public:
  // These are called without the link's lock held.
  struct Owner {
    // Gives the name, the slots and the leases that are in hand.
    std::function<pb::Hello()> introduce;
    std::function<pb::Heartbeat()> heartbeat;
    std::function<void(const pb::ToAgent&)> obey;
  };

  Link(Connection connection, Owner owner);

  // Returns after Close, or with an error if the coordinator refuses the agent.
  absl::Status Run();

  // The rest may be called from any thread.

  // Waits while too much is unacknowledged.
  void Send(pb::LeaseEvent event);
  // Sends a heartbeat now.
  void Nudge();
  // Whether all events are on the coordinator's disk.
  bool IsFlushed();
  void Close();

 private:
  grpc::Status Converse();
  void Write(grpc::ClientReaderWriter<pb::FromAgent, pb::ToAgent>& stream);

  Connection connection_;
  Owner owner_;
  uint64_t instance_;
  bool connected_ = false;  // Only for the log.

  std::mutex mutex_;
  std::condition_variable changed_;
  Outbox outbox_;
  grpc::ClientContext* call_ = nullptr;  // While a stream is open.
  Instant next_heartbeat_;
  bool closed_ = false;
};

}  // namespace reprise
