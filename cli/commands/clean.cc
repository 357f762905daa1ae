#include "absl/strings/str_cat.h"
#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/cache.h"
#include "common/base/text.h"

namespace reprise {
namespace {

absl::StatusOr<int> Clean(Invocation& invocation) {
  const Trimmed trimmed =
      TrimCache(invocation.settings.Text("data", HomePath()), 0);
  PrintNotice(absl::StrCat(
      "Freed ", FormatBytes(static_cast<double>(trimmed.freed_bytes)), ".",
      trimmed.entries_in_use > 0 ? " What running sweeps use has stayed."
                                 : ""));
  return 0;
}

}  // namespace

Verb CleanVerb() {
  return {
      .name = "clean",
      .summary =
          "Empty the caches: worktrees, environments, builds and git objects",
      .settings = {{"data", Setting::kValue, "DIR",
                    "An agent's or coordinator's folder [REPRISE_HOME]"}},
      .run = Clean};
}

}  // namespace reprise
