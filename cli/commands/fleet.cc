#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "cli/client/client.h"
#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/fleet/host_shell.h"
#include "cli/fleet/launcher.h"
#include "cli/output.h"
#include "common/base/limits.h"

namespace reprise {
namespace {

using enum Setting::Shape;

absl::StatusOr<int> Status(Invocation& invocation) {
  ASSIGN_OR_RETURN(const std::optional<Join> join,
                   FindJoin(/*for_agent=*/false));
  if (!join)
    return Problem("there is no fleet", "",
                   "set REPRISE_JOIN, or run `reprise login`");
  ASSIGN_OR_RETURN(const pb::FleetStatus fleet, Client::OfFleet(*join).Fleet());
  return PrintMessage(invocation.settings, fleet);
}

// REPRISE_JOIN often holds a token that may submit, and no host must get that.
absl::StatusOr<Join> FindAgentJoin() {
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<Join> join,
                     FindJoin(/*for_agent=*/true));
    if (!join) break;
    const absl::Status viewed = Client::OfFleet(*join).List(0).status();
    if (absl::IsPermissionDenied(viewed)) return *join;
    RETURN_IF_ERROR(viewed);
    if (GetEnv("REPRISE_JOIN").empty()) break;
    EraseEnv("REPRISE_JOIN");
  }
  return Problem("there is no join string for the agents",
                 "only a token with the role agent is sent to other machines",
                 "get one from `reprise token create --role agent`, and put it "
                 "in REPRISE_JOIN or give it to `reprise login`");
}

absl::StatusOr<AgentGroup> ReadGroup(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  if (settings.Has("ssh") + settings.Has("slurm") +
          settings.Has("kubernetes") !=
      1) {
    return Problem("where are the agents?", "",
                   "give one of --ssh HOST[,HOST], --slurm and --kubernetes");
  }
  AgentGroup group{.name = settings.Text("name", "reprise-agent"),
                   .options = invocation.command,
                   .dry_run = settings.Has("dry-run")};
  if (!RE2::FullMatch(group.name, "[a-z]([a-z0-9-]{0,38}[a-z0-9])?")) {
    return settings.Refuse("name",
                           "it may hold up to 40 small letters, digits and "
                           "inner hyphens, and begins with a letter");
  }
  if (settings.Has("ssh")) {
    ASSIGN_OR_RETURN(group.hosts, ParseHosts(settings.List("ssh")));
  }
  return group;
}

absl::StatusOr<int> Up(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(AgentGroup group, ReadGroup(invocation));
  ASSIGN_OR_RETURN(group.limits, ReadAgentLimits(settings));
  ASSIGN_OR_RETURN(group.count, settings.Integer("count", 1, 1, kMaxAgents));
  group.flags = AgentFlags(settings);
  group.image = settings.Text("image");
  if (settings.Has("ssh") && settings.Has("count"))
    return settings.Refuse("count", "--ssh starts one agent on each host");
  if (settings.Has("kubernetes") == group.image.empty()) {
    return Problem("--kubernetes and --image go together", "",
                   "build the Dockerfile of reprise, push it to a registry "
                   "that the cluster can read, and name it with --image");
  }
  if (!group.dry_run) {
    ASSIGN_OR_RETURN(group.join, FindAgentJoin());
  }
  if (RE2::PartialMatch(group.join.address, R"(^(127\.|localhost:|\[::1\]))")) {
    PrintNotice("Other machines cannot reach " + group.join.address +
                ". See --listen and --advertise of `reprise coordinator`.");
  }
  if (settings.Has("ssh")) return SshUp(group);
  return settings.Has("slurm") ? SlurmUp(group) : KubernetesUp(group);
}

absl::StatusOr<int> Down(Invocation& invocation) {
  ASSIGN_OR_RETURN(const AgentGroup group, ReadGroup(invocation));
  if (invocation.settings.Has("ssh")) return SshDown(group);
  return invocation.settings.Has("slurm") ? SlurmDown(group)
                                          : KubernetesDown(group);
}

}  // namespace

std::vector<Verb> FleetVerbs() {
  const std::vector<Setting> down = {
      {"ssh", kList, "HOST[,HOST]", "On these machines, through ssh"},
      {"slurm", kSwitch, "", "As Slurm jobs"},
      {"kubernetes", kSwitch, "", "As pods, through kubectl"},
      {"name", kValue, "NAME", "Of this group of agents [reprise-agent]"},
      {"dry-run", kSwitch, "", "Print the commands, script or manifest"}};
  std::vector<Setting> up = down;
  up.push_back({"count", kValue, "N", "How many jobs or pods [1]"});
  up.push_back(
      {"image", kValue, "IMAGE", "For --kubernetes: one that holds reprise"});
  up.append_range(AgentSettings());
  return {
      {.name = "fleet",
       .summary = "Look at the fleet, and start or stop its agents"},
      {.name = "fleet status",
       .summary = "Show the agents, their slots and the queue",
       .settings = {kFormat},
       .run = Status},
      {.name = "fleet up",
       .summary = "Start agents elsewhere; what follows -- is for ssh, sbatch "
                  "or kubectl",
       .examples = "  reprise fleet up --ssh ash,birch --nice 19 --back-off\n"
                   "  reprise fleet up --slurm --count 20 --slots 4 "
                   "--leave-after 10m -- --partition short\n"
                   "  reprise fleet up --kubernetes --count 8 --slots 2 "
                   "--image example.org/reprise -- --namespace ci",
       .settings = std::move(up),
       .takes_command = true,
       .run = Up},
      {.name = "fleet down",
       .summary = "Let those agents finish the work in hand, and end",
       .examples = "  reprise fleet down --ssh ash,birch\n"
                   "  reprise fleet down --kubernetes -- --namespace ci",
       .settings = down,
       .takes_command = true,
       .run = Down}};
}

}  // namespace reprise
