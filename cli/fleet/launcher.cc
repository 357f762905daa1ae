#include "cli/fleet/launcher.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cli/fleet/host_shell.h"
#include "cli/output.h"
#include "common/base/text.h"

namespace reprise {

absl::StatusOr<std::string> AskCluster(const AgentGroup& group,
                                       std::vector<std::string> words,
                                       absl::string_view input) {
  words.append_range(group.options);
  if (group.dry_run) {
    PrintNotice("Would run: " + ShellLine(words));
    return std::string(input);
  }
  ASSIGN_OR_RETURN(const Finished done, RunTool(WithoutJoin(words), input));
  // A tool may quote what it was given.
  const auto scrub = [&](const std::string& text) {
    if (group.join.secret.empty()) return text;
    return absl::StrReplaceAll(
        text, {{group.join.secret, "..."},
               {absl::Base64Escape(group.join.ToString()), "..."}});
  };
  if (done.status != 0) {
    return Problem(ShellLine(words) + " has failed",
                   Abridge(scrub(done.err), 4'000),
                   absl::StrCat("options for ", words[0], " go after --"));
  }
  WriteAll(STDERR_FILENO, Printable(scrub(done.err))).IgnoreError();
  return Printable(scrub(done.out));
}

}  // namespace reprise
