#pragma once

#include <string>
#include <vector>

#include "cli/source/tree_files.h"
#include "proto/spec.pb.h"

// What a tree's own files say of the suites of runners other than pytest.

namespace reprise {

// Drops the suites that no selector can reach, and tells Go's which packages to
// build.
void NarrowSuites(pb::SweepSpec& spec);

// The folders of dependencies in the checkout at `root` that `tree` lacks.
std::vector<std::string> DependencyFolders(const TreeFiles& tree,
                                           const Path& root,
                                           const pb::Execution& execution);

// A lock file, if any, in which the trees differ about one of those folders.
std::string ChangedLockFile(const TreeFiles& one, const TreeFiles& other,
                            const pb::Execution& execution);

// The shell line that installs the packages of the Jest and Vitest suites.
// Empty if there are none.
std::string NodeSetup(const TreeFiles& tree, const pb::Execution& execution);

}  // namespace reprise
