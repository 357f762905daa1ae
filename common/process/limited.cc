#include "common/process/limited.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <condition_variable>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

constexpr off_t kMaxOutputBytes = 256 << 20;

// Unlike a pipe, it needs no reader, and a lingering child holds nothing up.
absl::StatusOr<Fd> MemoryFile(absl::string_view content) {
  Fd file(memfd_create("tool", MFD_CLOEXEC));
  if (!file.valid()) return SystemError("make a file in memory");
  RETURN_IF_ERROR(WriteAll(file.get(), content));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

off_t Written(const Fd& file) { return lseek(file.get(), 0, SEEK_CUR); }

absl::StatusOr<std::string> Content(const Fd& file) {
  return ReadFile(absl::StrCat("/proc/self/fd/", file.get()));
}

}  // namespace

absl::Status Pause(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, FromSeconds(seconds),
                                         [] { return false; });
  return stop.stop_requested() ? absl::CancelledError("stopped")
                               : absl::OkStatus();
}

absl::StatusOr<Finished> RunLimited(Command command, absl::string_view input,
                                    double seconds,
                                    const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Fd in, MemoryFile(input));
  ASSIGN_OR_RETURN(const Fd out, MemoryFile(""));
  ASSIGN_OR_RETURN(const Fd err, MemoryFile(""));
  command.own_session = true;
  ASSIGN_OR_RETURN(const pid_t pid,
                   Start(command, in.get(), out.get(), err.get()));
  const Instant start = Clock::now();
  int wait_status = 0;
  while (waitpid(pid, &wait_status, WNOHANG) == 0) {
    const double spent = ToSeconds(Clock::now() - start);
    absl::Status status = Pause(std::clamp(spent / 4, 0.002, 0.2), stop);
    if (spent > seconds) {
      status.Update(absl::DeadlineExceededError("it did not end within " +
                                                FormatSeconds(seconds)));
    }
    if (Written(out) + Written(err) > kMaxOutputBytes)
      status.Update(absl::ResourceExhaustedError("it printed over 256 MiB"));
    if (status.ok()) continue;
    kill(-pid, SIGKILL);
    Reap(pid);
    return status;
  }
  Finished finished{ExitStatus(wait_status)};
  ASSIGN_OR_RETURN(finished.out, Content(out));
  ASSIGN_OR_RETURN(finished.err, Content(err));
  return finished;
}

}  // namespace reprise
