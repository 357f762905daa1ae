#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "agent/slot/slot_process.h"
#include "proto/service.pb.h"

namespace reprise {

// An agent's slots, each a thread that drives a slot process. All methods may
// be called from any thread.
class SlotPool {
 public:
  struct Owner {
    // Makes sure that the execution's git objects are here.
    std::function<absl::Status(const std::string& sweep, const pb::Execution&)>
        fetch;
    std::function<void(pb::LeaseEvent)> send;
  };

  // `config` is that of every slot, but for its number.
  SlotPool(const pb::SlotConfig& config, Owner owner);
  // Drops all work, and waits until no process of it is left.
  ~SlotPool();

  void Add(const pb::Lease& lease);
  // Ends the lease's processes. Nothing more is sent for it.
  void Revoke(uint64_t lease);
  // Lets go of all that belongs to a sweep, its secrets too.
  void Forget(const std::string& sweep);
  // Forgets every sweep as soon as its leases in hand have ended.
  void ForgetAll();

  std::vector<uint64_t> Leases();

 private:
  struct Job {
    pb::Lease lease;
    std::shared_ptr<const pb::Execution> execution;
  };
  struct Slot {
    pb::SlotConfig config;
    // Replaced only by the slot's own thread, under the lock.
    std::unique_ptr<SlotProcess> process;
    std::string sweep;   // Whose execution the process holds.
    uint64_t lease = 0;  // Zero when idle.
    bool stopped = false;
    std::thread thread;
  };

  void Work(Slot& slot);
  absl::Status EnsureProcess(Slot& slot);
  pb::LeaseEvent::Ended Execute(Slot& slot, Job job);
  void Stop(Slot& slot);

  Owner owner_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> queue_;
  std::map<std::string, std::shared_ptr<const pb::Execution>> executions_;
  std::deque<Slot> slots_;
  bool closing_ = false;
};

}  // namespace reprise
