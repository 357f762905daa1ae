#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "agent/slot/messages.h"
#include "common/base/fd.h"
#include "proto/slot.pb.h"

namespace reprise {

// The agent's handle on a slot's process.
class SlotProcess {
 public:
  static absl::StatusOr<std::unique_ptr<SlotProcess>> Start(
      const pb::SlotConfig& config);

  // Stops it and waits. If it was killed, ends the processes that it left.
  ~SlotProcess();

  MessageStream& stream() { return stream_; }

  // Makes it drop its work and end. Safe to call from any thread.
  void Stop() const;

 private:
  SlotProcess(Fd socket, pid_t pid)
      : socket_(std::move(socket)), stream_(socket_.get()), pid_(pid) {}

  Fd socket_;
  MessageStream stream_;
  pid_t pid_;
};

}  // namespace reprise
