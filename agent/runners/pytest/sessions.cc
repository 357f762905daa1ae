#include "agent/runners/pytest/sessions.h"

#include "absl/strings/str_cat.h"
#include "common/base/selector.h"
#include "common/base/status.h"

namespace reprise {

using Request = pb::PytestRequest;

void Sessions::BeginRound(uint32_t seed, Arms arms) {
  seed_ = seed;
  interpreters_.BeginRound(seed, arms);
}

Request Sessions::NewRequest(Request::Action action, uint32_t arm,
                             const std::string& subject) const {
  Request request;
  request.set_action(action);
  request.set_file(std::string(FileOf(subject)));
  // The arms differ, or both would pick the same "random" port or table name.
  request.set_seed(DeriveSeed(seed_, absl::StrCat(arm, " ", subject)));
  return request;
}

void Sessions::AddCommandLine(uint32_t arm, const std::string& selector,
                              Request& request) const {
  const Stage& stage = workspace_.stage(arm);
  request.add_arguments("-p");
  request.add_arguments("_reprise_plugin");
  for (const std::string& option : workspace_.execution().arguments()) {
    request.add_arguments(stage.Relocate(option));
  }
  request.set_with_output(workspace_.execution().with_output());
  request.set_foreground(workspace_.context().config.foreground());
  if (request.with_output() && !request.foreground())
    request.add_arguments("--capture=fd");
  if (!selector.empty()) AddSelector(arm, selector, request);
}

void Sessions::AddSelector(uint32_t arm, const std::string& selector,
                           Request& request) const {
  const Stage& stage = workspace_.stage(arm);
  const std::string file(FileOf(selector));
  std::string path =
      (stage.root() / file).lexically_relative(stage.directory());
  if (path.front() == '-' || path.front() == '@') path.insert(0, "./");
  // The plugin picks the case, whose id may not survive a command line.
  const std::string name = selector.substr(file.size());
  request.add_arguments(path + name.substr(0, name.find('[')));
}

bool Sessions::IsOpen(uint32_t arm, const std::string& file) const {
  return interpreters_.depth(arm) >= 1 && folders_.at(arm) == FolderOf(file);
}

absl::StatusOr<std::optional<Answer>> Sessions::Open(uint32_t arm,
                                                     const std::string& file,
                                                     const Preload& preload) {
  RETURN_IF_ERROR(Close(arm, IsOpen(arm, file) ? 1 : 0));
  if (IsOpen(arm, file)) return std::nullopt;
  folders_[arm] = std::string(FolderOf(file));
  Request request = NewRequest(Request::SESSION, arm, folders_[arm]);
  AddCommandLine(arm, file, request);
  preload.AddTo(request);
  return interpreters_.Ask(arm, request);
}

absl::StatusOr<std::string> Sessions::Inspect(uint32_t arm,
                                              const Answer& answer) {
  std::string hazard = answer.reply ? answer.reply->hazard() : "";
  // Its own exit handlers get the chance to clean up.
  if (!hazard.empty()) RETURN_IF_ERROR(Close(arm));
  if (interpreters_.KillStrays()) hazard = "an import starts a process";
  ASSIGN_OR_RETURN(const bool wrote, workspace_.stage(arm).Reset());
  if (wrote && hazard.empty() && answer.ready())
    hazard = "an import writes files";
  return hazard;
}

absl::Status Sessions::Close(uint32_t arm, uint32_t depth) {
  if (interpreters_.depth(arm) <= depth) return absl::OkStatus();
  RETURN_IF_ERROR(interpreters_.LeaveTo(arm, depth));
  interpreters_.KillStrays();
  return workspace_.stage(arm).Reset().status();
}

}  // namespace reprise
