#include "common/base/fd.h"

#include <fcntl.h>

#include <cerrno>

#include "common/base/status.h"

namespace reprise {

absl::StatusOr<Pipe> MakePipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return SystemError("make a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

absl::Status WriteAll(int fd, absl::string_view data) {
  while (!data.empty()) {
    const ssize_t written = write(fd, data.data(), data.size());
    if (written < 0 && errno != EINTR) return SystemError("write");
    if (written > 0) data.remove_prefix(written);
  }
  return absl::OkStatus();
}

}  // namespace reprise
