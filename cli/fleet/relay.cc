#include "cli/fleet/relay.h"

#include <fcntl.h>
#include <poll.h>

#include <tuple>

#include "absl/strings/str_cat.h"
#include "cli/fleet/host_shell.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"

namespace reprise {
namespace {

constexpr std::chrono::milliseconds kSilence(4 * kKeepaliveMs);
constexpr int kStepMs = 200;

// One direction.
struct Flow {
  int from;
  int to;
  std::string pending;

  pollfd Wanted() const {
    return pending.empty() ? pollfd{from, POLLIN} : pollfd{to, POLLOUT};
  }

  // False at the end of either side.
  bool Advance() {
    ssize_t size = 0;
    if (pending.empty()) {
      char buffer[1 << 16];
      size = read(from, buffer, sizeof buffer);
      if (size > 0) pending.assign(buffer, size);
    } else {
      size = write(to, pending.data(), pending.size());
      if (size > 0) pending.erase(0, size);
    }
    return size > 0 || (size < 0 && errno == EAGAIN);
  }
};

}  // namespace

absl::StatusOr<Relay> Relay::Open() {
  Relay relay;
  ASSIGN_OR_RETURN(std::tie(relay.near_, relay.far_), MakeSocketPair());
  RETURN_IF_ERROR(
      WriteAll(STDOUT_FILENO, absl::StrCat("\n", kHostMark, "ready\n")));
  const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  const auto take = [&](int standard) {
    Fd taken(fcntl(standard, F_DUPFD_CLOEXEC, 0));
    dup2(nothing.get(), standard);
    return taken;
  };
  relay.in_ = take(STDIN_FILENO);
  relay.out_ = take(STDOUT_FILENO);
  for (const Fd* fd : {&relay.in_, &relay.out_, &relay.near_})
    fcntl(fd->get(), F_SETFL, O_NONBLOCK);
  return relay;
}

absl::Status Relay::Run(const std::stop_token& stop) const {
  Flow inward{in_.get(), near_.get()};
  Flow outward{near_.get(), out_.get()};
  for (Instant heard = Clock::now(); !stop.stop_requested();) {
    pollfd fds[] = {inward.Wanted(), outward.Wanted()};
    if (poll(fds, std::size(fds), kStepMs) < 0) continue;
    if (fds[0].revents != 0) heard = Clock::now();
    if ((fds[0].revents != 0 && !inward.Advance()) ||
        (fds[1].revents != 0 && !outward.Advance()))
      break;
    if (Clock::now() - heard > kSilence) {
      return absl::DeadlineExceededError(
          "the agent has left, as the command fell silent");
    }
  }
  return absl::OkStatus();
}

}  // namespace reprise
