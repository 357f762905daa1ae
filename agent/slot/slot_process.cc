#include "agent/slot/slot_process.h"

#include <sys/socket.h>

#include <mutex>
#include <set>

#include "agent/exec/descendants.h"
#include "common/base/status.h"
#include "common/process/process.h"

namespace reprise {
namespace {

std::mutex mutex;
std::set<pid_t> slots;

}  // namespace

absl::StatusOr<std::unique_ptr<SlotProcess>> SlotProcess::Start(
    const pb::SlotConfig& config) {
  AdoptOrphans();
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return SystemError("make a socket");
  }
  Fd near(ends[0]);
  const Fd far(ends[1]);
  Command command{.arguments = {ThisProgram(), "slot"},
                  .own_session = !config.foreground()};
  command.environment.erase("REPRISE_JOIN");
  const std::lock_guard lock(mutex);
  ASSIGN_OR_RETURN(
      const pid_t pid,
      reprise::Start(command, far.get(),
                     config.foreground() ? STDOUT_FILENO : far.get(),
                     STDERR_FILENO));
  slots.insert(pid);
  std::unique_ptr<SlotProcess> process(new SlotProcess(std::move(near), pid));
  process->stream().Write(config);
  return process;
}

void SlotProcess::Stop() const { shutdown(socket_.get(), SHUT_RDWR); }

SlotProcess::~SlotProcess() {
  Stop();
  const int status = Reap(pid_);
  const std::lock_guard lock(mutex);
  slots.erase(pid_);
  if (status == 0) return;
  // Runs have sessions of their own; the agent's tools share its session.
  KillDescendants([](pid_t child) {
    return slots.contains(child) || getsid(child) == getsid(0);
  });
}

}  // namespace reprise
