#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agent/workspace/change_watch.h"
#include "common/git/object_store.h"
#include "proto/spec.pb.h"

namespace reprise {

// A checkout in which runs take place, held by one slot at a time. Worktrees
// outlive sweeps, so that the next sweep writes only the files that differ.
class Worktree {
 public:
  struct Content {
    pb::Source source;
    // If set, the folder in which the source was built. It is copied whole.
    Path built;
  };

  // Takes a free worktree of `pool`, or makes one. Its root is called `name`.
  // The store must outlive the result.
  static absl::StatusOr<std::unique_ptr<Worktree>> Acquire(
      const ObjectStore& store, const Path& data, const std::string& pool,
      const std::string& name, Content content);

  ~Worktree();

  const Path& root() const { return root_; }
  // For what a tool derives from this content. Runs leave it as it is, and
  // other content finds it empty. It may not exist.
  Path derived() const { return entry_ / "derived"; }

  // Undoes all changes. True if any file was not as it should be. No process
  // may be writing to the worktree.
  absl::StatusOr<bool> Restore();

 private:
  Worktree(const ObjectStore& store, Path entry, Fd lock,
           const std::string& name, Content content);
  absl::Status Fill();
  absl::Status Update(const Oid& held_tree);
  absl::StatusOr<bool> RestorePath(const std::string& path);

  const ObjectStore& store_;
  Path entry_;
  Fd lock_;
  Path root_;
  Content content_;
  std::optional<ChangeWatch> watch_;
};

}  // namespace reprise
