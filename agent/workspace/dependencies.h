#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/workspace/context.h"

namespace reprise {

// Brings folders of installed dependencies into an arm's tree, so that nothing
// in them leads back to the code of the checkout that they come from.
class Dependencies {
 public:
  Dependencies(Context& context, Oid tree)
      : context_(context), tree_(std::move(tree)) {}

  // Of what `setup` leaves in its checkout, runs see only folders that hold
  // dependencies. Anything else may have been made from another tree's sources.
  absl::Status AddFromSetup(const Path& setup);
  // Those of the user's checkout that setup has not made. Only locally.
  absl::Status AddFromCheckout();

  // The tree with links to what can stay where it is.
  absl::StatusOr<Oid> LinkedTree();
  // What must be copied into it, by its place there.
  const std::map<std::string, Path>& copies() const { return copies_; }

 private:
  absl::Status Add(const Path& origin, const std::vector<std::string>& folders,
                   bool copy_others);

  Context& context_;
  Oid tree_;
  std::set<std::string> added_;
  std::map<std::string, std::string> links_;  // Targets, by place.
  std::map<std::string, Path> copies_;
};

}  // namespace reprise
