#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "common/base/cache.h"
#include "common/rpc/connection.h"
#include "proto/slot.pb.h"

namespace reprise {

struct AgentOptions {
  std::string name;
  pb::SlotConfig slots;
  uint64_t cache_bytes = kDefaultCacheBytes;
  // Offer only as many slots as other people's load leaves free.
  bool back_off = false;
  // Leave after this long without work. Zero: never.
  double idle_seconds = 0;
};

// Takes leases from a coordinator and runs them on this machine.
class Agent {
 public:
  Agent(Connection connection, AgentOptions options);
  ~Agent();

  // Works until it is stopped, drained, idle for too long, or refused. When it
  // returns, no process of a run is left.
  absl::Status Run();

  // These may be called from any thread.

  // Takes no more work, and ends once the work in hand is delivered.
  void Drain();
  void Stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Whether runs can be confined on this machine.
bool CanConfine();

}  // namespace reprise
