#include "common/base/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/digest.h"
#include "common/base/status.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// An object store gains a pack with each upload, and each slows every look-up.
constexpr size_t kMaxPackFiles = 600;

// Lock files stay, since removing one would let two users lock different files.
Path LockOf(const Path& entry) { return entry.string() + ".lock"; }

absl::StatusOr<std::optional<Fd>> Lock(const Path& entry, int operation) {
  if (!Exists(entry.parent_path()))
    RETURN_IF_ERROR(MakePrivateFolder(entry.parent_path()));
  Fd file(open(LockOf(entry).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.valid() && flock(file.get(), operation) == 0) {
    futimens(file.get(), nullptr);
    return std::optional<Fd>(std::move(file));
  }
  if (errno == EWOULDBLOCK) return std::optional<Fd>();
  return SystemError("lock " + entry.string());
}

uint64_t DiskUse(const Path& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return 0;
  uint64_t bytes = info.st_blocks * 512;
  if (S_ISDIR(info.st_mode)) {
    for (const std::string& name : ListFolder(path))
      bytes += DiskUse(path / name);
  }
  return bytes;
}

// Large entries are measured again only once an hour.
uint64_t SizeOf(const Path& entry) {
  const Path memo = entry / "size";
  std::error_code error;
  const auto age =
      fs::file_time_type::clock::now() - fs::last_write_time(memo, error);
  const bool unused_since = fs::last_write_time(LockOf(entry), error) <
                            fs::last_write_time(memo, error);
  uint64_t bytes = 0;
  if (!error && (unused_since || age < std::chrono::hours(1)) &&
      absl::SimpleAtoi(ReadFile(memo).value_or(""), &bytes)) {
    return bytes;
  }
  bytes = DiskUse(entry);
  if (Exists(entry / "ready"))
    ReplaceFile(memo, absl::StrCat(bytes)).IgnoreError();
  return bytes;
}

}  // namespace

Path CacheEntry(const Path& data, absl::string_view kind,
                absl::string_view key) {
  return data / "cache" / absl::StrCat(kind, "-", key);
}

absl::StatusOr<Fd> ShareCacheEntry(const Path& entry) {
  ASSIGN_OR_RETURN(std::optional<Fd> lock, Lock(entry, LOCK_SH));
  return std::move(lock).value_or(Fd());
}

absl::StatusOr<std::optional<Fd>> TryShareCacheEntry(const Path& entry) {
  return Lock(entry, LOCK_SH | LOCK_NB);
}

absl::StatusOr<std::optional<Fd>> TryOwnCacheEntry(const Path& entry) {
  return Lock(entry, LOCK_EX | LOCK_NB);
}

void DiscardCacheEntry(const Path& entry) {
  const Path doomed =
      entry.parent_path() / ("trash-" + absl::BytesToHexString(RandomBytes(8)));
  if (rename(entry.c_str(), doomed.c_str()) == 0)
    RemoveAll(doomed).IgnoreError();
}

Trimmed TrimCache(const Path& data, uint64_t max_bytes) {
  struct Entry {
    fs::file_time_type used;
    Path path;
    uint64_t bytes;
  };
  std::vector<Entry> entries;
  uint64_t total = 0;
  for (const std::string& name : ListFolder(data / "cache")) {
    const Path path = data / "cache" / name;
    if (absl::StartsWith(name, "trash-")) RemoveAll(path).IgnoreError();
    // A folder without a lock is not one of reprise's.
    if (!IsFolder(path) || !Exists(LockOf(path))) continue;
    std::error_code ignored;
    entries.push_back(
        {fs::last_write_time(LockOf(path), ignored), path, SizeOf(path)});
    total += entries.back().bytes;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  Trimmed trimmed;
  for (const Entry& entry : entries) {
    if (total - trimmed.freed_bytes <= max_bytes &&
        ListFolder(entry.path / "objects/pack").size() <= kMaxPackFiles) {
      continue;
    }
    const auto lock = TryLock(LockOf(entry.path));
    if (lock.ok() && lock->has_value()) {
      DiscardCacheEntry(entry.path);
      trimmed.freed_bytes += entry.bytes;
    } else {
      ++trimmed.entries_in_use;
    }
  }
  return trimmed;
}

}  // namespace reprise
