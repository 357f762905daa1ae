#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/snapshots.h"
#include "cli/source/tree_files.h"

namespace reprise {

// The files that git ignores and a project still needs to be imported.
struct IgnoredFiles {
  // Paths relative to the root.
  std::set<std::string> along;
  // Compiled or generated from other files, and not remade by a `build`.
  std::set<std::string> derived;
};

struct IgnoredRules {
  // To a fleet go only version files and what the user named.
  bool remote = false;
  bool builds = false;
  // Files and folders, relative to the root.
  std::vector<std::string> named;
  bool python = true;
  // A library's lock file comes along locally, so that all trees build with the
  // versions that are here.
  bool cargo = false;
};

absl::StatusOr<IgnoredFiles> FindIgnoredFiles(const UserRepository& repository,
                                              const std::set<Path>& submodules,
                                              const IgnoredRules& rules);

// Refuses if a derived file cannot be what `arm`'s own sources would give: it
// is not going along, is older than its sources in `work_tree`, or those
// differ.
absl::Status CheckDerivedFiles(const IgnoredFiles& ignored, const Path& root,
                               const TreeFiles& work_tree, const TreeFiles& arm,
                               const std::string& arm_name);

}  // namespace reprise
