#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace reprise {

// The coordinator's copy of a schedule's repository, fetched with the git
// credentials of its account. It is a cache entry.
class Clone {
 public:
  // Makes it if need be, and empties its work tree.
  static absl::StatusOr<Clone> Open(const Path& data, const std::string& key,
                                    std::stop_token stop);

  const Path& entry() const { return entry_; }
  Path root() const { return entry_ / "tree"; }

  // All branches and tags, and with `default_branch` also which one that is.
  absl::Status Fetch(const std::string& url, bool default_branch);
  // The Git LFS files and submodules of `commit`, and theirs, where the client
  // looks for them. A submodule that no pattern of `allowed` covers is an
  // error. Call it before CheckOut.
  absl::Status FetchParts(const std::string& url, const std::string& commit,
                          const std::vector<std::string>& allowed);

  // The commit of a branch, or else of a tag, or with that id.
  absl::StatusOr<std::string> Resolve(const std::string& name) const;
  // Of any name that git knows; empty if there is none.
  std::string Find(const std::string& revision) const;
  // The commits that a bisection from `good` to `bad` may try.
  std::vector<std::string> Range(const std::string& good,
                                 const std::string& bad) const;
  // Empty if they have none.
  std::string MergeBase(const std::string& one, const std::string& other) const;

  // A file of a commit, within the limit for users' files.
  absl::StatusOr<std::optional<std::string>> Read(
      const std::string& commit, const std::string& path) const;
  absl::Status Place(const std::string& name, absl::string_view content) const;
  // Fills the work tree, from which the client tells what kind of project this
  // is. It gets only what is inert: no links, nothing executable, no attributes
  // that could ask for a filter, and no reprise.toml.
  absl::Status CheckOut(const std::string& commit) const;

 private:
  Clone(Path entry, Fd in_use, std::stop_token stop)
      : entry_(std::move(entry)),
        in_use_(std::move(in_use)),
        stop_(std::move(stop)) {}

  // A repository: the clone, or one of its submodules.
  struct Remote {
    Path git;
    std::string url;
  };
  Path git() const { return root() / ".git"; }
  absl::StatusOr<std::string> Git(const Path& folder,
                                  std::vector<std::string> arguments,
                                  absl::string_view input = "") const;
  absl::Status FetchInto(const Remote& remote, bool default_branch) const;
  absl::Status FetchLargeFiles(const Remote& remote,
                               const std::string& commit) const;
  absl::Status FetchBelow(const Remote& parent, const std::string& commit,
                          const std::vector<std::string>& allowed,
                          int& budget) const;

  Path entry_;
  Fd in_use_;
  std::stop_token stop_;
};

}  // namespace reprise
