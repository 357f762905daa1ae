#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "agent/workspace/context.h"

namespace reprise {

// How a tree is built: by the user's line, and then by the script of each
// suite whose runner has one.
struct BuildPlan {
  // Empty if there is nothing to do.
  std::string shell;
  // For messages; empty where the line is the user's own.
  std::string title;
  // Stands for the compilers and their options.
  std::string tools;
  // Runs need what it writes in the tree.
  bool fills_tree = false;
};

// Gives kFailedPrecondition if a toolchain is not on the PATH of `environment`.
absl::StatusOr<BuildPlan> PlanBuild(const Context& context,
                                    const Environment& environment);

// Gives kFailedPrecondition if a build's log blames the network, which says
// nothing of the tree.
absl::Status CheckDownloads(const std::string& arm, const std::string& log);

}  // namespace reprise
