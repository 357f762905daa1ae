#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/files.h"
#include "common/process/process.h"

namespace reprise {

// A git object id: 20 raw bytes.
using Oid = std::string;
inline constexpr size_t kOidSize = 20;

struct TreeEntry {
  enum Mode : uint32_t {
    kTree = 0040000,
    kFile = 0100644,
    kExecutable = 0100755,
    kLink = 0120000,
    kSubmodule = 0160000,
  };
  std::string name;
  Mode mode = kTree;
  Oid oid;

  bool operator==(const TreeEntry&) const = default;
};

// Where a coordinator or an agent keeps one project's objects.
Path ObjectStorePath(const Path& data, absl::string_view project);

absl::Status TreeTooLarge();

// A bare repository that reprise owns. Use an instance from one thread at a
// time; several instances and processes may share a folder.
class ObjectStore {
 public:
  // Makes the repository if it is not there. It is a cache entry, which is not
  // trimmed while it is open.
  static absl::StatusOr<ObjectStore> Open(const Path& folder);
  ObjectStore(ObjectStore&&) noexcept;
  ObjectStore& operator=(ObjectStore&&) noexcept;
  ~ObjectStore();

  // From now on, what any store of this process writes survives a power cut.
  static void SyncWrites();

  const Path& folder() const { return folder_; }

  bool Has(const Oid& oid) const;

  // An object that is missing or corrupt gives kDataLoss. A tree whose names
  // could lead out of a worktree gives kInvalidArgument.
  absl::StatusOr<std::vector<TreeEntry>> ReadTree(const Oid& oid) const;
  absl::Status Read(const Oid& oid, const Sink& sink) const;
  absl::StatusOr<std::string> Read(const Oid& oid) const;
  absl::StatusOr<uint64_t> SizeOf(const Oid& oid) const;

  // The entry at `path` under `tree`. The empty path is the tree itself.
  absl::StatusOr<std::optional<TreeEntry>> Find(const Oid& tree,
                                                absl::string_view path) const;

  // Every entry under `tree` that is not a tree, named by its whole path.
  absl::StatusOr<std::vector<TreeEntry>> ListFiles(const Oid& tree) const;

  enum class Kind { kCommit = 1, kTree = 2, kBlob = 3 };
  absl::StatusOr<Oid> Write(Kind kind, absl::string_view content);

  // A tree like `tree` with `changes`, named by whole paths, made to it. A
  // change with no object id removes its path.
  absl::StatusOr<Oid> Edit(const Oid& tree,
                           const std::vector<TreeEntry>& changes);

  // Stores the pack that `produce` writes into its sink: all of it, or nothing.
  absl::Status AddPack(const std::function<absl::Status(const Sink&)>& produce);

  // Writes a git index file that holds `tree`. Git will not look at the files
  // of `assume_unchanged`.
  absl::Status WriteIndex(const Oid& tree,
                          const std::set<std::string>& assume_unchanged,
                          const Path& file) const;

 private:
  struct Handles;
  ObjectStore(Path folder, std::unique_ptr<Handles> handles);

  Path folder_;
  std::unique_ptr<Handles> handles_;
};

// Lays out an empty repository. `core` holds lines for that section of its
// configuration.
absl::Status MakeGitFolder(const Path& folder, absl::string_view core);

}  // namespace reprise
