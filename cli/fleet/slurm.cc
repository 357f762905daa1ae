#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cli/client/home.h"
#include "cli/fleet/host_shell.h"
#include "cli/fleet/launcher.h"
#include "cli/fleet/packed.h"
#include "cli/output.h"
#include "common/base/cache.h"
#include "common/base/embedded.h"
#include "common/base/text.h"

namespace reprise {

EmbeddedFiles Templates();

namespace {

// The nodes read the program and the join string from the user's home. A job
// script is no place for a secret, as Slurm keeps and shows it.
absl::Status Provide(const Path& folder, const Join& join) {
  RETURN_IF_ERROR(OpenDataFolder(HomePath()).status());
  RETURN_IF_ERROR(MakePrivateFolder(folder));
  RETURN_IF_ERROR(ReplaceFile(folder / "join", join.ToString() + "\n"));
  return HostShell::Ask(
             {.shell = {"sh", "-s"}, .arguments = {"install", "slurm"}})
      .status();
}

}  // namespace

absl::StatusOr<int> SlurmUp(const AgentGroup& group) {
  const Path root = std::filesystem::absolute(HomePath()) / "slurm";
  const Path folder = root / "jobs" / group.name;
  if (folder.string().find_first_of("\"\\%\n") != std::string::npos) {
    return Problem("cannot use " + folder.string(),
                   "Slurm cannot write logs to a path with \", \\ or %",
                   "name another folder with REPRISE_HOME");
  }
  std::vector<std::string> arguments = {
      CacheEntry(root, "program", BundleKey()) / "reprise", folder / "join"};
  std::ranges::copy_if(
      group.flags, std::back_inserter(arguments),
      [](const auto& flag) { return !absl::StartsWith(flag, "--slots="); });
  const std::string script = absl::StrReplaceAll(
      Templates().at("slurm_job.sh"),
      {{"@NAME@", group.name},
       {"@COUNT@", absl::StrCat(group.count)},
       {"@SLOTS@", absl::StrCat(std::max(1U, group.limits.slots))},
       {"@LOGS@", folder.string()},
       {"@ARGUMENTS@", ShellLine(arguments)}});
  if (!group.dry_run) RETURN_IF_ERROR(Provide(folder, group.join));
  // SBATCH_ variables override the script, but not flags.
  ASSIGN_OR_RETURN(
      const std::string said,
      AskCluster(group,
                 {"sbatch", "--job-name=" + group.name, "--signal=B:TERM@90"},
                 script));
  if (!group.dry_run) PrintNotice("The logs go to " + folder.string() + ".");
  return Print(said);
}

absl::StatusOr<int> SlurmDown(const AgentGroup& group) {
  const auto ask = [&](std::vector<std::string> words) {
    words.insert(words.end(),
                 {"--name=" + group.name, absl::StrCat("--user=", getuid())});
    return AskCluster(group, std::move(words));
  };
  ASSIGN_OR_RETURN(const std::string listed,
                   ask({"squeue", "--noheader", "--array", "--format=%i"}));
  RETURN_IF_ERROR(ask({"scancel", "--state=PENDING"}).status());
  RETURN_IF_ERROR(ask({"scancel", "--state=SUSPENDED"}).status());
  RETURN_IF_ERROR(
      ask({"scancel", "--state=RUNNING", "--batch", "--signal=TERM"}).status());
  if (group.dry_run) return 0;
  RETURN_IF_ERROR(RemoveAll(HomePath() / "slurm/jobs" / group.name / "join"));
  if (listed.empty())
    return Print("You have no job called " + group.name + ".\n");
  return Print(absl::StrCat(Plural(std::ranges::count(listed, '\n'), "job"),
                            " called ", group.name,
                            " will end once the work in hand is done.\n"));
}

}  // namespace reprise
