#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/source/tree_files.h"
#include "proto/spec.pb.h"

// What a tree's own files say of how its Python is imported and installed.

namespace reprise {

// `focus` holds the folders that the user works in or named tests of. Projects
// elsewhere in the tree count only where they are installed.
std::vector<pb::ImportRoot> FindImportRoots(const TreeFiles& tree,
                                            const std::set<std::string>& focus);

// The shell line that installs the dependencies of the project that `directory`
// belongs to. Empty if it declares none.
std::string DefaultSetup(const TreeFiles& tree, const std::string& directory,
                         bool needs_pytest);

// A digest of the files that decide what `shell` installs: lock files and
// manifests, `named` paths, and the files that the line mentions.
std::string SetupInputs(const TreeFiles& tree, const std::string& shell,
                        const std::vector<std::string>& named);

}  // namespace reprise
