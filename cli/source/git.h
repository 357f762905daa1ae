#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/object_store.h"
#include "common/process/process.h"

namespace reprise {

// One of the user's checkouts, read with the git command, which knows all the
// forms that a checkout can take. Nothing here writes to it.
class UserRepository {
 public:
  // The checkout that holds `directory`.
  static absl::StatusOr<UserRepository> Find(const Path& directory,
                                             Environment environment);

  const Path& root() const { return root_; }
  // The directory that it was found from, relative to the root.
  const std::string& prefix() const { return prefix_; }
  const Path& git_folder() const { return git_folder_; }
  const Path& index() const { return index_; }
  const Path& objects() const { return objects_; }
  bool shallow() const { return shallow_; }
  // Whether objects may be missing until git fetches them.
  bool partial() const { return partial_; }
  // The remote's host and path, or else the folder of the repository.
  const std::string& project() const { return project_; }

  // From now on, git writes objects into `store` and uses `index`.
  void Divert(const Path& store, const Path& index);

  // The output, without a last newline.
  absl::StatusOr<std::string> Git(const std::vector<std::string>& arguments,
                                  absl::string_view input = "") const;
  // The records of a command that ends each with a zero byte.
  absl::StatusOr<std::vector<std::string>> GitList(
      const std::vector<std::string>& arguments,
      absl::string_view input = "") const;

  // The commit that `name` stands for, if it is here.
  std::optional<Oid> Resolve(const std::string& name) const;

 private:
  void ReadRemotes();

  Path root_;
  std::string prefix_;
  Path git_folder_;
  Path index_;
  Path objects_;
  bool shallow_ = false;
  bool partial_ = false;
  std::string project_;
  std::vector<std::string> options_;
  Environment environment_;
};

struct Revision {
  Oid commit;  // Empty in a repository with no commit yet.
  std::string label;
};

// `flag` is the option that named it.
absl::StatusOr<Revision> FindRevision(const UserRepository& repository,
                                      const std::string& name,
                                      const std::string& flag);

// The merge base of `head` and `name`, or of the default branch if that is
// empty.
absl::StatusOr<Revision> FindBase(const UserRepository& repository,
                                  std::string name, const Oid& head);

// "https://user:secret@host/team/shop.git" and "git@host:team/shop" both give
// "host/team/shop". A path gives nothing.
std::string ProjectOfUrl(const std::string& url);

std::string Hex(const Oid& oid);

}  // namespace reprise
