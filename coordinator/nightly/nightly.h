#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "coordinator/nightly/night.h"

namespace reprise {

// Watches the store's schedules, and runs their nights when they are due. Each
// schedule has one thread at most, so its nights never overlap. Destroying this
// leaves their sweeps running, for the next start to take up.
class Nightly {
 public:
  // The hub is being served at `listen`, on `port`, with the key of `pin`.
  static absl::StatusOr<std::unique_ptr<Nightly>> Start(
      Hub& hub, const std::string& listen, int port, std::string pin);

 private:
  struct Worker {
    pb::StoredSchedule began_with;
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  Nightly(Hub& hub, std::unique_ptr<Tokens> tokens, Join self);
  absl::Status Look();
  absl::Status Work(pb::StoredSchedule record, const std::stop_token& stop);

  ScheduleStore store_;
  std::unique_ptr<Tokens> tokens_;
  NightServices services_;
  // By the schedule's id.
  std::map<std::string, Worker> workers_;
  std::jthread watcher_;
};

}  // namespace reprise
