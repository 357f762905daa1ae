#pragma once

#include <map>
#include <memory>
#include <set>

#include "absl/status/statusor.h"
#include "agent/workspace/context.h"
#include "agent/workspace/stage.h"

namespace reprise {

// The stages of one sweep on one slot, made when first needed.
class Workspace {
 public:
  explicit Workspace(Context context) : context_(std::move(context)) {}
  Workspace(const Workspace&) = delete;
  // Ends every process first, so that the worktrees can be put back.
  ~Workspace() { Supervisor::KillAll(); }

  // Makes `arms` ready, and gives those of them that build. It lets go of the
  // probes among the others.
  absl::StatusOr<std::vector<uint32_t>> Prepare(const std::set<uint32_t>& arms,
                                                bool needs_python);

  const Context& context() const { return context_; }
  const pb::Execution& execution() const { return context_.execution; }
  Supervisor& supervisor() { return context_.supervisor; }
  // Of an arm that was prepared.
  Stage& stage(uint32_t arm) { return *stages_.at(arm); }
  // One for all arms, since they may share an interpreter. -1 for none.
  int sandbox() const { return sandbox_.get(); }

 private:
  absl::Status FindPython(bool required);

  Context context_;
  std::optional<Interpreter> python_;
  std::map<uint32_t, std::unique_ptr<Stage>> stages_;
  Fd sandbox_;
};

}  // namespace reprise
