#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/fleet/host_shell.h"

namespace reprise {

class Coordinator;

// Agents on other machines, for one command. Each talks to the embedded
// coordinator over its ssh connection's input and output, and ends with it.
class BorrowedHosts {
 public:
  // Returns once a host is ready, and the others are or have had a moment more.
  // A host that fails is named on stderr; it is an error only if all do.
  // `hosts` come from ParseHosts. `slots` may be zero, for a host's CPUs.
  static absl::StatusOr<std::unique_ptr<BorrowedHosts>> Start(
      const std::vector<std::string>& hosts, uint32_t slots,
      Coordinator& coordinator);
  // Leaves nothing running on a host that can still be reached.
  ~BorrowedHosts();

  // An error once every host is lost for good.
  absl::Status status();

 private:
  explicit BorrowedHosts(Coordinator& coordinator)
      : coordinator_(coordinator) {}
  void Borrow(const HostShell::Task& task);
  // One connection. Calls `on_ready` if it gets that far.
  absl::Status Serve(const HostShell::Task& task,
                     const std::function<void()>& on_ready);

  Coordinator& coordinator_;
  Pipe abandon_;
  std::vector<std::thread> threads_;

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t hosts_ = 0;
  size_t starting_ = 0;
  bool any_ready_ = false;
  bool closing_ = false;
  std::vector<std::string> losses_;
};

}  // namespace reprise
