#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "common/base/fd.h"
#include "common/base/files.h"

namespace reprise {

// What stat says of everything in a folder. Python's bytecode caches are left
// out: a worktree's modification times keep them true.
struct Survey {
  explicit Survey(const Path& root);

  // Looks again at `paths`, none of them empty, and at all below them.
  void Update(const Path& root, const std::set<std::string>& paths);

  // Changes if any file does.
  uint64_t Signature() const;

  // A hash of kind, mode, size and modification time, by relative path.
  absl::flat_hash_map<std::string, uint64_t> entries;
  std::vector<std::string> folders;

 private:
  // Adds what is in `folders[first]` and those after it, and all below.
  void Descend(const Path& root, size_t first);
};

bool HasAncestorIn(absl::string_view path, const std::set<std::string>& paths);

// Tells which paths under a folder have changed, at a cost that does not depend
// on the folder's size. Where the kernel has no inotify watches to spare, it
// surveys the whole folder instead.
class ChangeWatch {
 public:
  ChangeWatch(Path root, Survey survey, bool use_inotify = true);

  struct Changes {
    // Relative to the root. The empty path stands for everything.
    std::set<std::string> paths;
    // Folders of which only the mode or times have changed.
    std::set<std::string> touched_folders;
  };
  Changes Take();

  // Goes on watching after `paths` were put back as they were.
  void Restored(const std::set<std::string>& paths);

  // Takes the folder as it is now for what it should be.
  void Accept();
  const Survey& survey() const { return survey_; }

 private:
  void Watch(const std::string& folder);
  Changes Compare() const;

  Path root_;
  Survey survey_;
  Fd inotify_;
  absl::flat_hash_map<int, std::string> watched_;
};

}  // namespace reprise
