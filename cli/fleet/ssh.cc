#include <future>

#include "absl/strings/str_cat.h"
#include "cli/fleet/host_shell.h"
#include "cli/fleet/launcher.h"
#include "cli/output.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/process/signals.h"

namespace reprise {
namespace {

// On all hosts at once. One that fails does not hold up the others.
absl::StatusOr<int> OnEachHost(const AgentGroup& group,
                               const std::string& action) {
  std::vector<std::future<absl::StatusOr<std::string>>> answers;
  for (const std::string& host : group.hosts) {
    HostShell::Task task{
        .host = host,
        .shell = SshCommand(host, group.hosts.size() == 1, group.options),
        .arguments = {action, "fleet/" + group.name, "--name=" + host},
        .secret = group.join.ToString()};
    task.arguments.append_range(group.flags);
    if (!group.dry_run) {
      answers.push_back(
          std::async(std::launch::async, HostShell::Ask, std::move(task)));
      continue;
    }
    RETURN_IF_ERROR(Print(absl::StrCat(ShellLine(task.shell), "  # ",
                                       ShellLine(task.arguments), "\n"))
                        .status());
  }
  int status = kExitClean;
  for (size_t i = 0; i < answers.size(); ++i) {
    const std::string& host = group.hosts[i];
    const absl::StatusOr<std::string> answer = answers[i].get();
    if (Interrupts() > 0) return kExitInterrupted;
    if (answer.ok()) {
      RETURN_IF_ERROR(
          Print(host + " " + PrintableLine(*answer) + "\n").status());
      continue;
    }
    status = kExitNoVerdict;
    PrintError(
        Problem(absl::StrCat("cannot ", action == "up" ? "start" : "stop",
                             " an agent on ", host),
                answer.status().message(), "")
            .message());
  }
  return status;
}

}  // namespace

absl::StatusOr<int> SshUp(const AgentGroup& group) {
  return OnEachHost(group, "up");
}

absl::StatusOr<int> SshDown(const AgentGroup& group) {
  return OnEachHost(group, "down");
}

}  // namespace reprise
