#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/fd.h"

namespace reprise {

using Path = std::filesystem::path;

absl::StatusOr<std::string> ReadFile(const Path& path);

// Reads a text file that a person wrote: within the size limit, and without
// its byte order mark. One that is not UTF-8 is refused.
absl::StatusOr<std::string> ReadUserFile(const Path& path);

// Readers see the old content or the new, never a part.
absl::Status ReplaceFile(const Path& path, absl::string_view content,
                         mode_t mode = 0600);

// Makes a folder and its parents. Only its owner can enter the last.
absl::Status MakePrivateFolder(const Path& path);

// Removes a file or a folder, also one without write permission. It follows no
// symbolic link, and a missing path is no error.
absl::Status RemoveAll(const Path& path);

// Whether something is there, be it a dangling link.
bool Exists(const Path& path);
bool IsFolder(const Path& path);

// The sorted names in a folder; none if it cannot be read.
std::vector<std::string> ListFolder(const Path& path);

// Whether `path` is `folder` or lies in it, judged by the text alone.
bool IsWithin(absl::string_view path, absl::string_view folder);

// An exclusive lock that lasts as long as the descriptor. Nullopt if another
// holds it.
absl::StatusOr<std::optional<Fd>> TryLock(const Path& path);

// A new private folder that is removed with this object.
class TempFolder {
 public:
  static absl::StatusOr<TempFolder> Make(const Path& parent,
                                         absl::string_view prefix);
  TempFolder(TempFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})) {}
  ~TempFolder();

  const Path& path() const { return path_; }

 private:
  explicit TempFolder(Path path) : path_(std::move(path)) {}
  Path path_;
};

// TMPDIR, or /tmp.
Path SystemTempFolder();

}  // namespace reprise
