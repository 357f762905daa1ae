#include "common/base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// Stops soon after `limit` bytes.
absl::StatusOr<std::string> ReadUpTo(const Path& path, size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return SystemError("read " + path.string());
  std::string content;
  char buffer[1 << 16];
  while (content.size() <= limit) {
    const ssize_t size = read(file.get(), buffer, sizeof buffer);
    if (size < 0) return SystemError("read " + path.string());
    if (size == 0) break;
    content.append(buffer, size);
  }
  return content;
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const Path& path) {
  return ReadUpTo(path, std::numeric_limits<size_t>::max());
}

absl::StatusOr<std::string> ReadUserFile(const Path& path) {
  ASSIGN_OR_RETURN(const std::string content,
                   ReadUpTo(path, kMaxUserFileBytes));
  if (content.size() > kMaxUserFileBytes) {
    return Problem("cannot read " + path.string(),
                   "it is larger than the limit of 10 MiB", "shorten it");
  }
  if (ValidUtf8(content) != content || absl::StrContains(content, '\0')) {
    return Problem("cannot read " + path.string(), "it is not UTF-8 text",
                   "save it again with the encoding UTF-8");
  }
  return std::string(absl::StripPrefix(content, "\xEF\xBB\xBF"));
}

absl::Status ReplaceFile(const Path& path, absl::string_view content,
                         mode_t mode) {
  std::string draft = path.string() + ".XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.valid() && WriteAll(file.get(), content).ok() &&
      fchmod(file.get(), mode) == 0 &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status error = SystemError("write " + path.string());
  if (file.valid()) unlink(draft.c_str());
  return error;
}

absl::Status MakePrivateFolder(const Path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) fs::permissions(path, fs::perms::owner_all, error);
  if (!error) return absl::OkStatus();
  errno = error.value();
  return SystemError("make the folder " + path.string());
}

absl::Status RemoveAll(const Path& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT || errno == ENOTDIR) {
    return absl::OkStatus();
  }
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(path, ignored))) {
    return SystemError("remove " + path.string());
  }
  chmod(path.c_str(), S_IRWXU);
  for (const std::string& name : ListFolder(path)) {
    RETURN_IF_ERROR(RemoveAll(path / name));
  }
  if (rmdir(path.c_str()) != 0) return SystemError("remove " + path.string());
  return absl::OkStatus();
}

bool Exists(const Path& path) {
  struct stat info;
  return lstat(path.c_str(), &info) == 0;
}

bool IsFolder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::vector<std::string> ListFolder(const Path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator it(path, error), end; !error && it != end;
       it.increment(error)) {
    names.push_back(it->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

bool IsWithin(absl::string_view path, absl::string_view folder) {
  return folder.empty() ||
         (absl::ConsumePrefix(&path, absl::StripSuffix(folder, "/")) &&
          (path.empty() || path.front() == '/'));
}

absl::StatusOr<std::optional<Fd>> TryLock(const Path& path) {
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid()) return SystemError("open " + path.string());
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
    return std::optional<Fd>(std::move(file));
  }
  if (errno == EWOULDBLOCK) return std::optional<Fd>();
  return SystemError("lock " + path.string());
}

absl::StatusOr<TempFolder> TempFolder::Make(const Path& parent,
                                            absl::string_view prefix) {
  std::string name = parent / absl::StrCat(prefix, "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    return SystemError("make a folder in " + parent.string());
  }
  return TempFolder(name);
}

TempFolder::~TempFolder() {
  if (!path_.empty()) RemoveAll(path_).IgnoreError();
}

Path SystemTempFolder() {
  std::error_code error;
  Path path = fs::canonical(fs::temp_directory_path(error), error);
  return error ? "/tmp" : path;
}

}  // namespace reprise
