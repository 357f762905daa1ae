#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/clock.h"
#include "common/base/fd.h"
#include "common/process/process.h"

namespace reprise {

// Begins a host's own lines, among whatever its login scripts print.
inline constexpr absl::string_view kHostMark = "reprise-host: ";

absl::StatusOr<std::pair<Fd, Fd>> MakeSocketPair();

// Runs `arguments` with this process's environment, but for its join string.
Command WithoutJoin(std::vector<std::string> arguments);

// Refuses a name that ssh would not take for a host, and drops repeats. Each
// entry may hold several names, between commas.
absl::StatusOr<std::vector<std::string>> ParseHosts(
    const std::vector<std::string>& entries);

// The user's ssh, to a shell that reads its standard input. Where several run
// at once, none `may_ask` for a password, since their prompts would mingle.
std::vector<std::string> SshCommand(const std::string& host, bool may_ask,
                                    const std::vector<std::string>& options);

// The next step, where a host cannot be used.
std::string HostAdvice(bool may_ask);

// One run of host.sh, on a host or on this machine. Use it from one thread.
class HostShell {
 public:
  struct Task {
    // Empty for this machine.
    std::string host;
    // Gives a shell that reads its standard input.
    std::vector<std::string> shell;
    // The action, the folder, and the agent's flags.
    std::vector<std::string> arguments;
    // Sent only if the script asks for it.
    std::string secret;
    // Waiting ends once this descriptor can be read, or after an interrupt.
    int abandon = -1;
  };
  static absl::StatusOr<std::unique_ptr<HostShell>> Start(Task task);
  // Starts one, and gives its Answer.
  static absl::StatusOr<std::string> Ask(Task task);
  // Closes the connection, and waits for the tool's end.
  ~HostShell();

  // The host's answer, having sent it the program if it lacks it. An error
  // holds what the tool printed, or is kCancelled.
  absl::StatusOr<std::string> Answer();

  // The tool's standard input and output.
  const Fd& socket() const { return socket_; }

  // Waits for the tool's end. An error is as above.
  absl::Status Wait();

 private:
  explicit HostShell(Task task) : task_(std::move(task)) {}
  // Waits a moment for `events` on the socket, and tells whether they came.
  bool Poll(int16_t events, bool heed_abandon = true);
  absl::Status AwaitSocket(int16_t events);
  absl::Status Send(absl::string_view data);
  absl::StatusOr<std::string> ReadLine();
  absl::Status Broken();

  Task task_;
  Fd socket_;
  Fd errors_;
  std::string said_;  // The end of what came on `errors_`.
  pid_t pid_ = 0;     // Zero once it is reaped.
  int status_ = 0;
  bool heard_ = false;
  bool abandoned_ = false;
};

}  // namespace reprise
