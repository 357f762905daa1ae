#include "agent/workspace/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace reprise {
namespace {

constexpr uint64_t kFullBelowBytes = 1 << 20;
constexpr off_t kNearlyFullBelowBytes = 256 << 20;
constexpr uint64_t kFullBelowFiles = 16;

Fd LockFolder(const Path& folder, int operation) {
  Fd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return flock(fd.get(), operation) == 0 ? std::move(fd) : Fd();
}

// In a place where another user could have made it first.
absl::Status MakeOwnFolder(const Path& root) {
  mkdir(root.c_str(), 0700);
  struct stat info{};
  if (lstat(root.c_str(), &info) != 0)
    return SystemError("make " + root.string());
  if (info.st_uid != getuid() || !S_ISDIR(info.st_mode) ||
      (info.st_mode & 077) != 0) {
    return Problem("cannot use " + root.string(),
                   "it is not a private folder of this user",
                   "remove it, or set TMPDIR to another folder",
                   absl::StatusCode::kFailedPrecondition);
  }
  return absl::OkStatus();
}

bool CanReserve(const Path& folder) {
  const Fd file(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  return (file.valid() &&
          fallocate(file.get(), 0, 0, kNearlyFullBelowBytes) == 0) ||
         (errno != ENOSPC && errno != EDQUOT);
}

}  // namespace

Path ScratchRootPath() {
  return SystemTempFolder() / absl::StrCat("reprise-", getuid());
}

absl::StatusOr<Scratch> Scratch::Make(const Path& root) {
  RETURN_IF_ERROR(MakeOwnFolder(ScratchRootPath()));
  RETURN_IF_ERROR(MakeOwnFolder(root));
  const Fd guard = LockFolder(root, LOCK_EX);
  for (const std::string& name : ListFolder(root)) {
    if (LockFolder(root / name, LOCK_EX | LOCK_NB).valid())
      RemoveAll(root / name).IgnoreError();
  }
  ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Make(root, ""));
  Fd lock = LockFolder(folder.path(), LOCK_EX);
  return Scratch(std::move(folder), std::move(lock));
}

absl::StatusOr<bool> EmptyFolder(const Path& folder) {
  struct stat info{};
  if (lstat(folder.c_str(), &info) != 0 || info.st_mode != (S_IFDIR | 0700)) {
    if (!S_ISDIR(info.st_mode)) RETURN_IF_ERROR(RemoveAll(folder));
    RETURN_IF_ERROR(MakePrivateFolder(folder));
  }
  const std::vector<std::string> names = ListFolder(folder);
  for (const std::string& name : names)
    RETURN_IF_ERROR(RemoveAll(folder / name));
  return !names.empty();
}

absl::Status CheckDiskSpace(const Path& path, bool nearly) {
  struct statvfs disk{};
  const bool full = statvfs(path.c_str(), &disk) == 0 && disk.f_blocks > 0 &&
                    (disk.f_bavail * disk.f_frsize < kFullBelowBytes ||
                     (disk.f_files > 0 && disk.f_favail < kFullBelowFiles));
  if (!full && (!nearly || CanReserve(path))) return absl::OkStatus();
  return Problem("the disk is full",
                 "there is no room left in " + path.string(),
                 "free some space; `reprise clean` empties the caches",
                 absl::StatusCode::kUnavailable);
}

}  // namespace reprise
