#pragma once

#include "absl/status/status.h"
#include "common/base/files.h"
#include "common/git/object_store.h"
#include "proto/spec.pb.h"

namespace reprise {

// Writes trees to disk. No write follows a symbolic link or replaces a file.
//
// A file's modification time is derived from its content. Python trusts
// bytecode by the source's size and time, so it can then never run bytecode of
// another version of the file.
class Checkout {
 public:
  explicit Checkout(const ObjectStore& store) : store_(store) {}

  // Makes `path`, which must not exist, equal to `entry`.
  absl::Status Write(const TreeEntry& entry, const Path& path);

  // Changes a folder that holds the tree `from` into one that holds `to`. An
  // empty `from` stands for an empty folder.
  absl::Status Switch(const Oid& from, const Oid& to, const Path& folder,
                      int depth = 0);

 private:
  absl::Status WriteFile(const TreeEntry& entry, const Path& path);

  const ObjectStore& store_;
  uint64_t bytes_ = 0;
};

// Makes the .git folder with which git describes a checkout of `source` as it
// would the user's. It makes nothing for a source without a commit.
absl::Status WriteGitFolder(const ObjectStore& store, const pb::Source& source,
                            const Path& folder);

// Copies a file, link or folder with its modes and times, less bytecode caches.
absl::Status CopyAll(const Path& from, const Path& to);

}  // namespace reprise
