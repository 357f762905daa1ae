#include "agent/workspace/workspace.h"

#include <algorithm>

#include "common/base/status.h"

namespace reprise {

absl::Status Workspace::FindPython(bool required) {
  const pb::Execution& execution = context_.execution;
  const bool has_layers =
      !execution.build().empty() ||
      std::ranges::any_of(execution.arms(), [](const pb::Arm& arm) {
        return !arm.setup().shell().empty();
      });
  const bool useful = !execution.python().path().empty() &&
                      (has_layers || !context_.config.local());
  if (!required && !useful) return absl::OkStatus();
  Environment environment = context_.BaseEnvironment(context_.scratch);
  context_.AddNamedVariables(environment);
  auto found = ChooseInterpreter(context_.supervisor, context_.support,
                                 context_.config, execution, environment);
  if (found.ok()) python_ = *found;
  return !required && absl::IsFailedPrecondition(found.status())
             ? absl::OkStatus()
             : found.status();
}

absl::StatusOr<std::vector<uint32_t>> Workspace::Prepare(
    const std::set<uint32_t>& arms, bool needs_python) {
  if (stages_.empty()) RETURN_IF_ERROR(FindPython(needs_python));
  std::erase_if(stages_, [&](const auto& stage) {
    return stage.second->arm().probe() && !arms.contains(stage.first);
  });
  const size_t before = stages_.size();
  std::vector<uint32_t> ready;
  for (const uint32_t arm : arms) {
    if (!stages_.contains(arm)) {
      ASSIGN_OR_RETURN(auto stage, Stage::Prepare(context_, arm, python_));
      stages_[arm] = std::move(stage);
    }
    if (!stages_[arm]->build_failure()) ready.push_back(arm);
  }
  if (stages_.size() > before) {
    Grants grants;
    for (const auto& [arm, stage] : stages_) {
      if (!stage->build_failure()) stage->AddGrants(grants);
    }
    ASSIGN_OR_RETURN(sandbox_, context_.Sandbox(std::move(grants)));
  }
  return ready;
}

}  // namespace reprise
