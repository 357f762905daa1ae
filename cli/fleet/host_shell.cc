#include "cli/fleet/host_shell.h"

#include <fcntl.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/fleet/packed.h"
#include "cli/output.h"
#include "common/base/embedded.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/bundle.h"
#include "common/process/signals.h"

namespace reprise {

EmbeddedFiles Templates();

namespace {

constexpr int kStepMs = 200;
constexpr size_t kKeptBytes = 4'000;
// How long a host may take to clear up, once the connection is closed.
constexpr std::chrono::seconds kFarewell(5);

}  // namespace

absl::StatusOr<std::pair<Fd, Fd>> MakeSocketPair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return SystemError("make a socket");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Command WithoutJoin(std::vector<std::string> arguments) {
  Command command{std::move(arguments), std::filesystem::current_path()};
  command.environment.erase("REPRISE_JOIN");
  return command;
}

absl::StatusOr<std::vector<std::string>> ParseHosts(
    const std::vector<std::string>& entries) {
  std::vector<std::string> hosts;
  for (const std::string& entry : entries) {
    for (const absl::string_view name :
         absl::StrSplit(entry, ',', absl::SkipWhitespace())) {
      std::string host(absl::StripAsciiWhitespace(name));
      if (!RE2::FullMatch(host, R"([\w\[:][\w.@:%/+\[\]-]*)")) {
        return Problem("cannot use " + host + " as a host",
                       "it is not a name that ssh takes",
                       "give HOST, USER@HOST or ssh://USER@HOST:PORT; other "
                       "options go in ~/.ssh/config");
      }
      if (!std::ranges::contains(hosts, host)) hosts.push_back(std::move(host));
    }
  }
  if (hosts.empty())
    return Problem("--ssh names no host", "", "give HOST[,HOST]");
  return hosts;
}

std::vector<std::string> SshCommand(const std::string& host, bool may_ask,
                                    const std::vector<std::string>& options) {
  // The first value of an option wins. The host gets neither the user's keys
  // and display nor any forwarded port, and no master process stays behind.
  std::vector<std::string> command = {"ssh"};
  command.append_range(options);
  command.insert(command.end(),
                 {"-Tax", "-oClearAllForwardings=yes", "-oControlMaster=no",
                  "-oRemoteCommand=none", "-oConnectTimeout=20",
                  "-oServerAliveInterval=10"});
  if (!may_ask) command.emplace_back("-oBatchMode=yes");
  command.insert(command.end(), {"--", host, "exec sh -s"});
  return command;
}

std::string HostAdvice(bool may_ask) {
  return absl::StrCat(
      "check that `ssh HOST` gives a shell on a Linux machine like this one",
      may_ask ? "" : ", with no prompt");
}

absl::StatusOr<std::unique_ptr<HostShell>> HostShell::Start(Task task) {
  std::unique_ptr<HostShell> shell(new HostShell(std::move(task)));
  Fd far;
  ASSIGN_OR_RETURN(std::tie(shell->socket_, far), MakeSocketPair());
  fcntl(shell->socket_.get(), F_SETFL, O_NONBLOCK);
  ASSIGN_OR_RETURN(Pipe errors, MakePipe());
  shell->errors_ = std::move(errors.read);
  // Start has a pipe of its own, which a child of another thread would inherit.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  ASSIGN_OR_RETURN(shell->pid_,
                   reprise::Start(WithoutJoin(shell->task_.shell), far.get(),
                                  far.get(), errors.write.get()));
  return shell;
}

absl::StatusOr<std::string> HostShell::Ask(Task task) {
  ASSIGN_OR_RETURN(const auto shell, Start(std::move(task)));
  return shell->Answer();
}

HostShell::~HostShell() {
  shutdown(socket_.get(), SHUT_WR);
  for (const Instant start = Clock::now();
       pid_ != 0 && heard_ && Clock::now() - start < kFarewell;) {
    Poll(0, /*heed_abandon=*/false);
  }
  if (pid_ == 0) return;
  kill(pid_, SIGTERM);
  kill(pid_, SIGCONT);
  Reap(pid_);
}

bool HostShell::Poll(int16_t events, bool heed_abandon) {
  pollfd fds[] = {{events != 0 ? socket_.get() : -1, events},
                  {errors_.get(), POLLIN},
                  {heed_abandon ? task_.abandon : -1, POLLIN}};
  // The tool closes its errors as it ends, unless another process holds them.
  poll(fds, std::size(fds), errors_.valid() ? kStepMs : 1);
  abandoned_ |= fds[2].revents != 0 || Interrupts() > 0;
  if (fds[1].revents != 0) {
    char buffer[kKeptBytes];
    const ssize_t size = read(errors_.get(), buffer, sizeof buffer);
    if (size <= 0) errors_ = Fd();
    said_.append(buffer, std::max<ssize_t>(size, 0));
    if (said_.size() > kKeptBytes) said_.erase(0, said_.size() - kKeptBytes);
  } else if (int status = 0;
             pid_ != 0 && waitpid(pid_, &status, WNOHANG) == pid_) {
    pid_ = 0;
    status_ = ExitStatus(status);
  }
  return fds[0].revents != 0;
}

absl::Status HostShell::Wait() {
  while (pid_ != 0 && !abandoned_) Poll(0);
  if (abandoned_) return absl::CancelledError("it did not answer in time");
  if (status_ == 0) return absl::OkStatus();
  Poll(0);  // For its last words.
  const std::string said = absl::StrReplaceAll(said_, {{"\r", ""}});
  return absl::UnavailableError(
      said.empty()
          ? absl::StrCat(task_.shell[0], " ended with status ", status_)
          : ValidUtf8(absl::StripAsciiWhitespace(said)));
}

absl::Status HostShell::Broken() {
  shutdown(socket_.get(), SHUT_WR);
  RETURN_IF_ERROR(Wait());
  return absl::UnavailableError("its shell ended without an answer");
}

absl::Status HostShell::AwaitSocket(int16_t events) {
  while (!Poll(events)) {
    if (pid_ == 0 && Poll(events)) break;
    if (pid_ == 0 || abandoned_) return Broken();
  }
  return abandoned_ ? Broken() : absl::OkStatus();
}

absl::Status HostShell::Send(absl::string_view data) {
  while (!data.empty()) {
    RETURN_IF_ERROR(AwaitSocket(POLLOUT));
    const ssize_t size = write(socket_.get(), data.data(), data.size());
    if (size < 0 && errno != EAGAIN) return Broken();
    data.remove_prefix(std::max<ssize_t>(size, 0));
  }
  return absl::OkStatus();
}

// Byte by byte, since what follows the last line is for gRPC.
absl::StatusOr<std::string> HostShell::ReadLine() {
  std::string line;
  while (true) {
    RETURN_IF_ERROR(AwaitSocket(POLLIN));
    char byte = 0;
    if (read(socket_.get(), &byte, 1) != 1) return Broken();
    if (byte == '\n') return line;
    if (line.size() < kKeptBytes) line += byte;
  }
}

absl::StatusOr<std::string> HostShell::Answer() {
  std::vector<std::string> call = {"main", Platform(), BundleKey()};
  call.append_range(task_.arguments);
  // Nothing more is sent until the script asks, since a shell reads ahead.
  RETURN_IF_ERROR(
      Send(absl::StrCat(Templates().at("host.sh"), ShellLine(call), "\n")));
  while (true) {
    ASSIGN_OR_RETURN(const std::string line, ReadLine());
    absl::string_view word = line;
    if (!absl::ConsumePrefix(&word, kHostMark)) continue;
    heard_ = true;
    if (word == "send") {
      const absl::StatusOr<std::string>& packed = PackedBundle();
      RETURN_IF_ERROR(packed.status());
      if (!task_.host.empty()) {
        PrintNotice(absl::StrCat(
            "Copying reprise to ", task_.host, " (",
            FormatBytes(static_cast<double>(packed->size())), ")."));
      }
      RETURN_IF_ERROR(Send(absl::StrCat(packed->size(), "\n")));
      RETURN_IF_ERROR(Send(*packed));
    } else if (word == "secret") {
      RETURN_IF_ERROR(Send(task_.secret + "\n"));
    } else {
      return std::string(word);
    }
  }
}

}  // namespace reprise
