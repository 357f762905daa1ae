#include "cli/command.h"
#include "cli/output.h"
#include "cli/source/git.h"
#include "common/base/embedded.h"

namespace reprise {

EmbeddedFiles Templates();

namespace {

absl::StatusOr<int> Init(Invocation& invocation) {
  const absl::string_view text = Templates().at("reprise.toml");
  if (invocation.settings.Has("print")) return Print(text);
  ASSIGN_OR_RETURN(const UserRepository repository,
                   UserRepository::Find(std::filesystem::current_path(),
                                        CurrentEnvironment()));
  const Path file = repository.root() / "reprise.toml";
  if (Exists(file)) {
    return Problem(file.string() + " is there already", "",
                   "edit it; `reprise init --print` shows the template");
  }
  RETURN_IF_ERROR(ReplaceFile(file, text, 0644));
  PrintNotice("Wrote " + file.string() + ".");
  return 0;
}

}  // namespace

Verb InitVerb() {
  return {.name = "init",
          .summary = "Write a commented reprise.toml",
          .settings = {{"print", Setting::kSwitch, "", "Print it instead"}},
          .run = Init};
}

}  // namespace reprise
