#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/workspace/context.h"
#include "agent/workspace/layer.h"
#include "agent/workspace/worktree.h"

namespace reprise {

// Where one slot runs one arm: its worktree, its dependencies, its temporary
// and cache folders, and the environment that points at them.
class Stage {
 public:
  // Runs `setup` and `build` if they are not cached. A failed setup gives
  // kFailedPrecondition; for a failed build, see build_failure.
  static absl::StatusOr<std::unique_ptr<Stage>> Prepare(
      Context& context, uint32_t arm, const std::optional<Interpreter>& python);

  // If set, nothing else of the stage may be used.
  const std::optional<std::string>& build_failure() const {
    return build_failure_;
  }

  const pb::Arm& arm() const { return arm_; }
  const Path& root() const { return worktree_->root(); }
  // Where runs start. The tree may lack it.
  Path directory() const;
  Path temp() const { return scratch_ / "tmp"; }
  // Emptied after each run, as `temp` is.
  Path cache() const { return scratch_ / "cache"; }
  // Kept from run to run, for a runner's compiled forms of this tree's files.
  Path derived() const { return worktree_->derived(); }
  // The checkout in which the tree was built, and what the build of one of the
  // execution's suites left outside it. Runs must not write to them.
  const Path& built_tree() const { return layers_.back().tree; }
  Path products(uint32_t suite) const {
    return layers_.back().products / std::to_string(suite);
  }
  const std::optional<Interpreter>& python() const { return python_; }
  Path executable() const { return python_ ? python_->executable : Path(); }
  const Substitutions& substitutions() const { return substitutions_; }

  // Without a seed, for a process that has started already.
  const Environment& environment() const { return environment_; }
  // A launch in this stage, still without its program and descriptors.
  Launch NewLaunch(uint32_t seed, int sandbox) const;

  // Variables that later launches get on top of all others.
  void SetTrial(Environment variables) { trial_ = std::move(variables); }
  // `path` moved from the user's checkout into this tree, if the tree has it.
  std::string Relocate(const std::string& path) const;

  void AddGrants(Grants& grants) const;

  // Makes all as new for the next run. True if something had been left in the
  // tree or the temporary folder. It gives kInvalidArgument if code from
  // outside the tree was imported.
  absl::StatusOr<bool> Reset();

 private:
  Stage(Context& context, uint32_t arm);
  absl::StatusOr<const Layer*> AddLayer(Recipe recipe);
  absl::StatusOr<Worktree::Content> MakeContent();
  absl::Status Build(std::map<std::string, Path> copies,
                     Worktree::Content& content);
  void MakeEnvironment();
  absl::Status CheckAlarm() const;

  Context& context_;
  const pb::Arm& arm_;
  Path scratch_;
  std::optional<Interpreter> python_;
  std::vector<Path> readable_;
  std::vector<Layer> layers_;
  Path built_;
  std::optional<std::string> build_failure_;
  std::unique_ptr<Worktree> worktree_;
  Environment environment_;
  Environment trial_;
  Substitutions substitutions_;
};

}  // namespace reprise
