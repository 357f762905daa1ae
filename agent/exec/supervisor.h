#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/exec/capture.h"
#include "common/base/clock.h"
#include "common/base/fd.h"
#include "common/process/process.h"

namespace reprise {

struct Launch {
  Path program;
  std::vector<std::string> arguments;
  Path directory;
  Environment environment;
  // The child's descriptors from 1 up. Its stdin is empty.
  std::vector<int> fds;
  // A Landlock ruleset, or -1.
  int sandbox = -1;
};

struct Exit {
  int wait_status = 0;
  double cpu_seconds = 0;
  uint64_t peak_memory_bytes = 0;
};

// Starts, awaits and ends all the processes of one slot. A process has at most
// one, on its first thread.
//
// Every wait gives kCancelled once the agent has closed `control`, and
// kResourceExhausted if the processes use more than the memory limit.
class Supervisor {
 public:
  // A limit of zero is none.
  Supervisor(int control, uint64_t memory_limit);
  ~Supervisor();

  // A program that cannot be executed gives kFailedPrecondition.
  absl::StatusOr<pid_t> Spawn(const Launch& launch);

  // While this is set, processes keep the slot's session, get the terminal in
  // place of their standard streams, and are started through these words.
  std::optional<std::vector<std::string>> foreground;
  // Of the last process that was seen to end.
  int last_exit_status() const { return last_exit_status_; }

  struct Wait {
    int fd = -1;    // Until this is readable,
    pid_t pid = 0;  // or this child ends,
    // or this passes. Time during which the slot was frozen is added to it.
    Instant* deadline = nullptr;
    Capture* capture = nullptr;
  };
  struct Woken {
    bool readable = false;
    std::optional<Exit> exit;
  };
  absl::StatusOr<Woken> Await(const Wait& wait);

  absl::Status Sleep(double seconds);

  struct Completion {
    std::optional<Exit> exit;  // Absent after a timeout.
    double wall_seconds = 0;
    Capture::Output output;
  };
  // Runs a process with `capture` as its output, and leaves no process behind.
  // `files` gives, once it has ended, the files that join its output.
  absl::StatusOr<Completion> Complete(
      Launch launch, Capture& capture, double timeout_seconds,
      const std::function<std::map<std::string, Path>()>& files = nullptr);

  // For a process that ended with `exit_status`: gives kCancelled if the slot
  // too was told to end, as by a service manager, and kUnavailable if the
  // kernel has killed for lack of memory.
  absl::Status CheckOutsideKill(int exit_status);

  // Ends every process but the children in `spared` and what is under them.
  // True if there were any.
  static bool KillAll(const std::set<pid_t>& spared = {});

 private:
  absl::Status CheckMemory(Instant now);

  int control_;
  uint64_t memory_limit_;
  Instant memory_checked_;
  uint64_t memory_kills_;
  int last_exit_status_ = 0;
  Fd child_signals_;
  Fd empty_input_;
};

}  // namespace reprise
