#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/git.h"
#include "cli/source/tree_files.h"
#include "proto/spec.pb.h"

namespace reprise {

// The untracked files that belong to head: not those that are ignored, nor
// Python's caches and environments. A repository within ends in a slash.
absl::StatusOr<std::vector<std::string>> ListUntracked(
    const UserRepository& git);

// Turns commits and the work tree into sources, whose objects it keeps in a
// store of its own that borrows the user's.
class Snapshots {
 public:
  // With `remote`, no filter but LFS's is run: another may decrypt secrets.
  static absl::StatusOr<Snapshots> Make(const Path& home, bool remote);

  Snapshots(Snapshots&&) = default;
  ~Snapshots();

  ObjectStore& store() { return *store_; }

  // A commit; or with `work_tree`, the one that is checked out and all that is
  // uncommitted or untracked.
  absl::StatusOr<pb::Source> Take(const UserRepository& repository,
                                  const Oid& commit, bool work_tree);

  // Costs nothing for the tree that was taken last.
  absl::StatusOr<TreeFiles> FilesOf(const Oid& tree);

  // The checkouts of the submodules that were met.
  const std::set<Path>& submodules() const { return submodules_; }
  // What the user should know was left out.
  const std::set<std::string>& notes() const { return notes_; }

  // Stores a file or symbolic link as it is.
  absl::StatusOr<TreeEntry> StoreFile(const Path& file,
                                      const std::string& name);

 private:
  Snapshots(TempFolder folder, bool remote)
      : folder_(std::move(folder)), remote_(remote) {}

  absl::Status Reopen();
  // Gives the repository with a new, empty index, writing into our store.
  absl::StatusOr<UserRepository> Borrow(UserRepository repository);
  absl::Status FetchMissing(const UserRepository& git, const Oid& commit);
  absl::StatusOr<pb::Source> Trees(const UserRepository& repository,
                                   const Oid& commit, bool work_tree);
  absl::Status AddWorkTree(const UserRepository& git, pb::Source& source);
  absl::Status NoteHiddenEdits(const UserRepository& git);
  // In conversions.cc.
  absl::Status Convert(const UserRepository& repository, const TreeFiles& files,
                       pb::Source& source);
  absl::Status AddSubmodules(const UserRepository& repository,
                             const TreeFiles& files, bool work_tree,
                             pb::Source& source);

  TempFolder folder_;
  bool remote_;
  std::unique_ptr<ObjectStore> store_;
  std::set<Path> borrowed_;
  int indexes_ = 0;
  std::map<Oid, TreeFiles> listed_;  // At most one.
  std::set<Path> submodules_;
  std::set<std::string> notes_;
};

}  // namespace reprise
