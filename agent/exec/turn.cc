#include "agent/exec/turn.h"

#include <fcntl.h>

#include <cerrno>

#include "common/base/status.h"

namespace reprise {
namespace {

// Whoever holds this byte is next in line. The bytes after it are the places.
constexpr off_t kTurnstile = 0;
constexpr double kPollSeconds = 0.005;

// Locks one byte of `count` from `first`, waiting until one is free.
absl::Status LockOne(Supervisor& supervisor, int fd, int16_t type, off_t first,
                     off_t count) {
  while (true) {
    for (off_t byte = first; byte < first + count; ++byte) {
      flock lock{
          .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
      if (fcntl(fd, F_OFD_SETLK, &lock) == 0) return absl::OkStatus();
      if (errno != EAGAIN) return SystemError("take a lock");
    }
    RETURN_IF_ERROR(supervisor.Sleep(kPollSeconds));
  }
}

absl::StatusOr<Fd> Queue(Supervisor& supervisor, const Path& file, int16_t type,
                         unsigned places) {
  Fd fd(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!fd.valid()) return SystemError("open " + file.string());
  RETURN_IF_ERROR(LockOne(supervisor, fd.get(), F_WRLCK, kTurnstile, 1));
  RETURN_IF_ERROR(LockOne(supervisor, fd.get(), type, kTurnstile + 1, places));
  RETURN_IF_ERROR(LockOne(supervisor, fd.get(), F_UNLCK, kTurnstile, 1));
  return fd;
}

}  // namespace

absl::StatusOr<Fd> TakePlace(Supervisor& supervisor, const Path& file,
                             unsigned places) {
  return Queue(supervisor, file, F_WRLCK, places);
}

absl::StatusOr<Fd> TakeTurn(Supervisor& supervisor, const Path& file,
                            bool exclusive) {
  return Queue(supervisor, file, exclusive ? F_WRLCK : F_RDLCK, 1);
}

bool HasCompany(const Fd& turn) {
  flock lock{.l_type = F_WRLCK,
             .l_whence = SEEK_SET,
             .l_start = kTurnstile + 1,
             .l_len = 1};
  return fcntl(turn.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

}  // namespace reprise
