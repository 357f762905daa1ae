#include "cli/manual/manual.h"

#include "cli/command.h"
#include "cli/output.h"
#include "common/base/embedded.h"

namespace reprise {

EmbeddedFiles Templates();

namespace {

absl::StatusOr<int> Complete(std::span<const Verb> verbs,
                             const Invocation& invocation) {
  if (!invocation.command.empty())
    return Print(Completions(verbs, invocation.command));
  for (const std::string shell : {"bash", "zsh", "fish"}) {
    if (invocation.operands == std::vector{shell})
      return Print(Templates().at("reprise." + shell));
  }
  return Problem("for which shell?", "", "name bash, zsh or fish");
}

}  // namespace

std::vector<Verb> ManualVerbs(const std::vector<Verb>& verbs) {
  Verb completion = {
      .name = "completion",
      .summary = "Print a shell's completions",
      .examples = "  source <(reprise completion bash)",
      .operand = "SHELL",
      .operand_help = "bash, zsh or fish",
      .takes_command = true};  // The words so far, from those scripts.
  Verb manual = {.name = "manual",
                 .summary = "Print the man page",
                 .examples = "  reprise manual | man -l -"};
  const auto all = std::make_shared<std::vector<Verb>>(verbs);
  all->insert(all->end(), {completion, manual});
  completion.run = [all](Invocation& it) { return Complete(*all, it); };
  manual.run = [all](Invocation&) { return Print(ManPage(*all)); };
  return {completion, manual};
}

}  // namespace reprise
