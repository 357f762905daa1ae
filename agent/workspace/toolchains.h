#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/workspace/context.h"

// What the compilers and package managers on an agent's PATH need.

namespace reprise {

// That of the agent's owner. It may not exist.
Path RustupHome();

// Where the toolchains on PATH keep their libraries. A confined run may read
// these, though they lie in the owner's home.
const std::vector<Path>& ToolchainFolders();

// Changes if `programs`, or the variables that steer compilers, do.
std::string ToolchainKey(const std::vector<std::string>& programs,
                         const Environment& environment);

// The download caches of one project and submitter on a remote agent. Locally
// there are none, since the user's own serve.
struct Downloads {
  Path folder;
  Environment variables;
  Fd in_use;
};
absl::StatusOr<Downloads> OpenDownloads(const Context& context);

}  // namespace reprise
