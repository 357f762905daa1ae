#include "common/process/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/start_dir.hpp>
#include <boost/process/v2/stdio.hpp>
#include <csignal>

#include "common/base/status.h"

namespace reprise {
namespace {

namespace bp = boost::process::v2;

struct ChildSetup {
  bool own_session;
  char* const* environment;

  // Boost 1.81's own process_environment does not link.
  template <typename Launcher>
  bp::error_code on_setup(Launcher& launcher, const bp::filesystem::path&,
                          const char* const*&) const {
    launcher.env = environment;
    return {};
  }

  // Undoes, in the child, what this program did to its own signals.
  template <typename Launcher>
  bp::error_code on_exec_setup(Launcher&, const bp::filesystem::path&,
                               const char* const*&) const {
    if (own_session) setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    signal(SIGPIPE, SIG_DFL);
    return {};
  }
};

// Reads what is there. Closes `fd` at its end.
absl::Status Drain(Fd& fd, const Sink& sink) {
  char buffer[1 << 16];
  const ssize_t size = read(fd.get(), buffer, sizeof buffer);
  if (size > 0) return sink({buffer, static_cast<size_t>(size)});
  if (size == 0 || errno != EINTR) fd = Fd();
  return absl::OkStatus();
}

Sink AppendTo(std::string& text) {
  return [&text](absl::string_view data) {
    text.append(data.data(), data.size());
    return absl::OkStatus();
  };
}

}  // namespace

absl::StatusOr<pid_t> Start(const Command& command, int in, int out, int err) {
  const std::string& name = command.arguments.front();
  const std::optional<Path> program =
      FindProgram(name, GetEnv("PATH"), command.directory);
  if (!program) {
    return Problem("cannot start " + name, "there is no such program",
                   "install it, or add its folder to PATH",
                   absl::StatusCode::kNotFound);
  }
  const std::vector<std::string> assignments = Assignments(command.environment);
  const std::vector<char*> environment = Pointers(assignments);
  try {
    boost::asio::io_context context;
    bp::process child(context, program->string(),
                      std::vector<std::string>(command.arguments.begin() + 1,
                                               command.arguments.end()),
                      bp::process_stdio{in, out, err},
                      bp::process_start_dir(command.directory.string()),
                      ChildSetup{command.own_session, environment.data()});
    return child.detach().id();
  } catch (const std::exception& error) {
    return Problem("cannot start " + name, error.what(), "",
                   absl::StatusCode::kInternal);
  }
}

int Reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return ExitStatus(status);
}

int ExitStatus(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

absl::StatusOr<Finished> RunTool(const Command& command,
                                 absl::string_view input, const Sink& sink) {
  ASSIGN_OR_RETURN(Pipe in, MakePipe());
  ASSIGN_OR_RETURN(Pipe out, MakePipe());
  ASSIGN_OR_RETURN(Pipe err, MakePipe());
  ASSIGN_OR_RETURN(const pid_t pid, Start(command, in.read.get(),
                                          out.write.get(), err.write.get()));
  in.read = Fd();
  out.write = Fd();
  err.write = Fd();
  fcntl(in.write.get(), F_SETFL, O_NONBLOCK);

  Finished finished;
  const Sink output = sink ? sink : AppendTo(finished.out);
  absl::Status status;
  while (status.ok() && (out.read.valid() || err.read.valid())) {
    if (input.empty()) in.write = Fd();
    pollfd fds[] = {{in.write.get(), POLLOUT},
                    {out.read.get(), POLLIN},
                    {err.read.get(), POLLIN}};
    if (poll(fds, std::size(fds), -1) < 0) continue;
    if (fds[0].revents != 0) {
      const ssize_t size = write(in.write.get(), input.data(), input.size());
      if (size > 0) input.remove_prefix(size);
      if (size < 0 && errno == EPIPE) input = "";
    }
    if (fds[1].revents != 0) status.Update(Drain(out.read, output));
    if (fds[2].revents != 0)
      status.Update(Drain(err.read, AppendTo(finished.err)));
  }
  if (!status.ok()) kill(pid, SIGKILL);
  finished.status = Reap(pid);
  RETURN_IF_ERROR(status);
  return finished;
}

}  // namespace reprise
