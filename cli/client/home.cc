#include "cli/client/home.h"

#include "common/base/status.h"
#include "common/process/process.h"

namespace reprise {

Path HomePath() {
  if (const std::string home = GetEnv("REPRISE_HOME"); !home.empty())
    return home;
  const std::string state = GetEnv("XDG_STATE_HOME");
  return (state.empty() ? Path(GetEnv("HOME")) / ".local/state" : Path(state)) /
         "reprise";
}

absl::StatusOr<Path> OpenDataFolder(const Path& folder) {
  const bool is_new = ListFolder(folder).empty();
  if (const absl::Status made = MakePrivateFolder(folder); !made.ok()) {
    return Problem(made.message(), "",
                   "name a folder of your own, with --data or REPRISE_HOME");
  }
  if (is_new) RETURN_IF_ERROR(ReplaceFile(folder / ".gitignore", "*\n"));
  std::error_code ignored;
  Path real = std::filesystem::canonical(folder, ignored);
  if (real.string().find_first_of(":\n") == std::string::npos) return real;
  return Problem("cannot use " + real.string(),
                 "a path with a colon cannot stand in PYTHONPATH",
                 "name another folder, with --data or REPRISE_HOME");
}

Path CoordinatorFolder(const Settings& settings) {
  return settings.Text("data", HomePath() / "coordinator");
}

Path JoinFile(bool for_agent) {
  return HomePath() / (for_agent ? "agent-join" : "join");
}

absl::StatusOr<std::optional<Join>> FindJoin(bool for_agent) {
  std::string text = GetEnv("REPRISE_JOIN");
  if (text.empty()) {
    if (!Exists(JoinFile(for_agent))) return std::nullopt;
    ASSIGN_OR_RETURN(text, ReadUserFile(JoinFile(for_agent)));
  }
  return Join::Parse(text);
}

}  // namespace reprise
