#include "agent/exec/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "agent/exec/descendants.h"
#include "agent/exec/sandbox.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kStep(200);
// A step that takes this much longer means that the slot itself was frozen.
constexpr milliseconds kFrozen(1'000);

// Runs in the parent's memory, so it only makes system calls. It returns only
// if it fails. `fds` is scratch space that holds the child's descriptors.
void Execute(const Launch& launch, const Path& program, bool own_session,
             std::vector<int>& fds, char** arguments, char** environment) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int number : {SIGINT, SIGQUIT, SIGPIPE, SIGHUP})
    signal(number, SIG_DFL);
  if (own_session) setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (chdir(launch.directory.c_str()) != 0) return;
  if (launch.sandbox >= 0 && !EnterSandbox(launch.sandbox)) return;
  const int count = static_cast<int>(fds.size());
  for (int& fd : fds) fd = fcntl(fd, F_DUPFD_CLOEXEC, count);
  for (int target = 0; target < count; ++target) dup2(fds[target], target);
  syscall(SYS_close_range, count, ~0U, 0);
  execve(program.c_str(), arguments, environment);
}

std::optional<Exit> TryReap(pid_t pid) {
  Exit exit;
  rusage use{};
  if (pid == 0 || wait4(pid, &exit.wait_status, WNOHANG, &use) != pid)
    return std::nullopt;
  for (const timeval& time : {use.ru_utime, use.ru_stime}) {
    exit.cpu_seconds += static_cast<double>(time.tv_sec) +
                        static_cast<double>(time.tv_usec) / 1e6;
  }
  exit.peak_memory_bytes = use.ru_maxrss * 1024;
  return exit;
}

// How often the kernel has killed a process of this machine for lack of memory.
uint64_t MemoryKills() {
  const std::string counters = ReadFile("/proc/vmstat").value_or("");
  const size_t at = counters.find("\noom_kill ");
  return at == std::string::npos
             ? 0
             : std::strtoull(counters.c_str() + at + 10, nullptr, 10);
}

}  // namespace

Supervisor::Supervisor(int control, uint64_t memory_limit)
    : control_(control),
      memory_limit_(memory_limit),
      memory_kills_(MemoryKills()),
      empty_input_(open("/dev/null", O_RDONLY | O_CLOEXEC)) {
  AdoptOrphans();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  child_signals_ = Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

Supervisor::~Supervisor() { KillAll(); }

absl::StatusOr<pid_t> Supervisor::Spawn(const Launch& launch) {
  const std::vector<std::string> assignments = Assignments(launch.environment);
  std::vector<char*> environment = Pointers(assignments);
  Path program = launch.program;
  std::vector<std::string> words = launch.arguments;
  std::vector<int> fds = launch.fds;
  fds.insert(fds.begin(), empty_input_.get());

  Fd input;
  if (foreground) {
    // The slot's own stdin is its socket.
    input = Fd(open(absl::StrCat("/proc/", getppid(), "/fd/0").c_str(),
                    O_RDONLY | O_CLOEXEC));
    fds[0] = input.valid() ? input.get() : fds[0];
    fds[1] = STDOUT_FILENO;
    fds[2] = STDERR_FILENO;
    words.front() = program;
    words.insert(words.begin(), foreground->begin(), foreground->end());
    program = words.front();
  }
  std::vector<char*> arguments = Pointers(words);
  // posix_spawn has no step at which to enter the sandbox.
  volatile int error = 0;
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) {
    Execute(launch, program, !foreground, fds, arguments.data(),
            environment.data());
    error = errno;
    _exit(127);
  }
  if (pid < 0) return SystemError("start a process");
  if (error == 0) return pid;
  waitpid(pid, nullptr, 0);
  errno = error;
  const absl::Status status = SystemError("run " + launch.arguments.front());
  return error == ENOMEM ? status
                         : absl::FailedPreconditionError(status.message());
}

absl::Status Supervisor::CheckMemory(Instant now) {
  if (memory_limit_ == 0 || now < memory_checked_ + kStep)
    return absl::OkStatus();
  memory_checked_ = now;
  if (DescendantMemory() <= memory_limit_) return absl::OkStatus();
  return Problem(
      "a run needs more memory than the agent allows",
      "the limit is " + FormatBytes(static_cast<double>(memory_limit_)),
      "choose larger agents with --on, or raise the agent's --run-memory",
      absl::StatusCode::kResourceExhausted);
}

absl::StatusOr<Supervisor::Woken> Supervisor::Await(const Wait& wait) {
  for (Instant now = Clock::now();;) {
    pollfd fds[] = {{wait.capture ? wait.capture->read_end(0) : -1, POLLIN},
                    {wait.capture ? wait.capture->read_end(1) : -1, POLLIN},
                    {control_, POLLRDHUP},
                    {wait.fd, POLLIN},
                    {wait.pid != 0 ? child_signals_.get() : -1, POLLIN}};
    const milliseconds step =
        std::clamp(std::chrono::ceil<milliseconds>(*wait.deadline - now),
                   milliseconds(0), kStep);
    poll(fds, std::size(fds), static_cast<int>(step.count()));
    const Instant before = std::exchange(now, Clock::now());
    if (now - before > step + kFrozen) *wait.deadline += now - before;

    if (fds[2].revents != 0)
      return absl::CancelledError("the lease was revoked");
    if (fds[3].revents != 0) return Woken{.readable = true};
    if (fds[4].revents != 0) {
      signalfd_siginfo ignored;
      std::ignore = read(child_signals_.get(), &ignored, sizeof ignored);
      if (const auto exit = TryReap(wait.pid)) {
        last_exit_status_ = ExitStatus(exit->wait_status);
        return Woken{.exit = exit};
      }
    }
    for (const int stream : {0, 1}) {
      if (fds[stream].revents != 0)
        RETURN_IF_ERROR(wait.capture->Pump(stream).status());
    }
    RETURN_IF_ERROR(CheckMemory(now));
    if (now >= *wait.deadline) return Woken{};
  }
}

absl::Status Supervisor::Sleep(double seconds) {
  Instant deadline = Clock::now() + FromSeconds(seconds);
  return Await({.deadline = &deadline}).status();
}

absl::StatusOr<Supervisor::Completion> Supervisor::Complete(
    Launch launch, Capture& capture, double timeout_seconds,
    const std::function<std::map<std::string, Path>()>& files) {
  launch.fds = {capture.write_end(0), capture.write_end(1)};
  const Instant start = Clock::now();
  Instant deadline = start + FromSeconds(timeout_seconds);
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(launch));
  const auto woken =
      Await({.pid = pid, .deadline = &deadline, .capture = &capture});
  Completion completion{.wall_seconds = ToSeconds(Clock::now() - start)};
  KillAll();
  RETURN_IF_ERROR(woken.status());
  completion.exit = woken->exit;
  ASSIGN_OR_RETURN(completion.output,
                   files ? capture.Take(files()) : capture.Take());
  return completion;
}

absl::Status Supervisor::CheckOutsideKill(int exit_status) {
  const int number = exit_status - 128;
  const uint64_t kills = number == SIGKILL ? MemoryKills() : memory_kills_;
  if (std::exchange(memory_kills_, kills) != kills) {
    return Problem("a run was killed", "the machine ran out of memory",
                   "use fewer slots, or a machine with more memory",
                   absl::StatusCode::kUnavailable);
  }
  // Whoever signals all processes may not have come to this one yet.
  if (number == SIGHUP || number == SIGINT || number == SIGKILL ||
      number == SIGTERM) {
    RETURN_IF_ERROR(Sleep(0.05));
  }
  sigset_t pending;
  sigpending(&pending);
  for (const int ending : {SIGHUP, SIGINT, SIGTERM}) {
    if (sigismember(&pending, ending) == 1)
      return absl::CancelledError("the slot was told to end");
  }
  return absl::OkStatus();
}

bool Supervisor::KillAll(const std::set<pid_t>& spared) {
  return KillDescendants([&](pid_t pid) { return spared.contains(pid); });
}

}  // namespace reprise
