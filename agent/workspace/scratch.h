#pragma once

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace reprise {

// The folder in the system's temporary folder that all of one user's agents and
// commands share. Its short path leaves room for the names of sockets.
Path ScratchRootPath();

// A slot's own temporary folder. It is removed with this object, or by a
// later slot if this one is killed.
class Scratch {
 public:
  static absl::StatusOr<Scratch> Make(const Path& root);

  const Path& path() const { return folder_.path(); }

 private:
  Scratch(TempFolder folder, Fd lock)
      : lock_(std::move(lock)), folder_(std::move(folder)) {}

  Fd lock_;
  TempFolder folder_;
};

// Leaves `folder` there and empty. True if it held anything.
absl::StatusOr<bool> EmptyFolder(const Path& folder);

// Gives kUnavailable if the disk that holds the folder `path` is full; or, with
// `nearly`, if it or this user's quota on it is nearly so.
absl::Status CheckDiskSpace(const Path& path, bool nearly = false);

}  // namespace reprise
