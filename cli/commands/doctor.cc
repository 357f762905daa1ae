#include <re2/re2.h>

#include <future>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/agent.h"
#include "cli/client/client.h"
#include "cli/client/home.h"
#include "cli/client/run_settings.h"
#include "cli/command.h"
#include "cli/fleet/host_shell.h"
#include "cli/output.h"
#include "cli/review/comparison.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "proto/machines.pb.h"

namespace reprise {
namespace {

using Check = pb::Checkup::Check;
// What was found, or what is wrong and how to mend it.
using Finding = absl::StatusOr<std::string>;

constexpr double kLeastFreeBytes = 256 << 20;

void Add(pb::Checkup& checkup, const char* name, const Finding& finding,
         bool needed = true) {
  Check& check = *checkup.add_checks();
  check.set_name(name);
  check.set_detail(ValidUtf8(finding.ok() ? absl::string_view(*finding)
                                          : finding.status().message()));
  if (!finding.ok()) check.set_state(needed ? Check::failed : Check::warning);
}

// Runs a tool that prints its name and version, which must be at least `least`.
Finding VersionOf(const std::vector<std::string>& words,
                  std::pair<int, int> least, const std::string& next) {
  ASSIGN_OR_RETURN(const Finished done, RunTool({words}));
  std::string said(absl::StripAsciiWhitespace(done.out + done.err));
  std::pair<int, int> version;
  if (done.status != 0 || !RE2::PartialMatch(said, R"((\d+)\.(\d+))",
                                             &version.first, &version.second))
    return Problem(ShellLine(words) + " has failed", Abridge(said, 500), next);
  if (version >= least) return said;
  return Problem(
      absl::StrCat(said, " is older than ", least.first, ".", least.second), "",
      next);
}

Finding CheckPython(const std::string& python) {
  ASSIGN_OR_RETURN(
      const std::string version,
      VersionOf({python, "--version"}, {3, 9},
                "install Python 3.9 or newer, or name it with --python"));
  ASSIGN_OR_RETURN(
      const std::string pytest,
      VersionOf(
          {python, "-c", "import pytest; print('pytest', pytest.__version__)"},
          {7, 0},
          ShellLine({{python, "-m", "pip", "install", "-U", "pytest"}}) +
              ", or name the project's Python with --python"));
  return absl::StrCat(version, " and ", pytest, ", at ", python);
}

// Outside a checkout, or where another runner or `setup` serves, a sweep may
// not need this Python.
void CheckProject(Invocation& invocation, pb::Checkup& checkup) {
  const Settings& settings = invocation.settings;
  const auto repository = invocation.OpenRepository();
  if (!repository.ok()) {
    const bool in_checkout =
        UserRepository::Find(std::filesystem::current_path(),
                             CurrentEnvironment())
            .ok();
    Add(checkup, "project", repository.status(), in_checkout);
    Add(checkup, "python", CheckPython(settings.Text("python", "python3")),
        false);
    return;
  }
  pb::Execution execution;
  const absl::Status read =
      ReadRunner(settings, *repository, {}, /*remote=*/false, execution);
  pb::SweepSpec unused;
  absl::Status values = ReadRunSettings(settings, /*remote=*/false, unused);
  values.Update(ReadComparison(settings, *unused.mutable_comparison()));
  Add(checkup, "project",
      values.ok() ? Finding(repository->root().string()) : values);
  if (read.ok() && !execution.has_python()) return;
  Add(checkup, "python",
      read.ok() ? CheckPython(execution.python().path()) : read,
      !read.ok() || (execution.runner() == "pytest" && !settings.Has("setup")));
}

Finding CheckConfinement() {
  if (CanConfine()) return "an agent can confine its runs with Landlock";
  return Problem(
      "an agent cannot confine its runs; local sweeps do not need to",
      "the kernel has no Landlock, or is older than Linux 5.19",
      "add landlock to the kernel's lsm= list, or start the agent "
      "with --unconfined");
}

// Of the nearest folder that exists, so that nothing is left behind.
Finding CheckDisk(const Path& wanted, const std::string& variable) {
  Path folder = std::filesystem::absolute(wanted);
  while (!Exists(folder)) folder = folder.parent_path();
  const std::string next = "set " + variable + " to another folder";
  if (const auto tried = TempFolder::Make(folder, ".reprise-doctor-");
      !tried.ok())
    return Problem("cannot write in " + wanted.string(),
                   tried.status().message(), next);
  std::error_code ignored;
  const auto free =
      static_cast<double>(std::filesystem::space(folder, ignored).available);
  std::string found = FormatBytes(free) + " free in " + wanted.string();
  if (free >= kLeastFreeBytes) return found;
  return Problem("only " + found, "",
                 "free some space, as `reprise clean` does, or " + next);
}

// Gives whether there is a token for agents.
bool CheckFleet(bool for_agent, pb::Checkup& checkup) {
  const auto join = FindJoin(for_agent);
  if (!join.ok()) Add(checkup, "token", join.status());
  const std::optional<Join> found = join.value_or(std::nullopt);
  if (!found) return false;
  const absl::Status tried = Client::OfFleet(*found).List(0).status();
  const bool is_agent = absl::IsPermissionDenied(tried);
  // A refused token and a wrong pin have the same code.
  const bool reached =
      tried.ok() || is_agent || absl::StrContains(tried.message(), "the token");
  Add(checkup, "connection",
      reached
          ? Finding("to " + found->address + ", whose key is the pinned one")
          : tried);
  if (is_agent) {
    Add(checkup, "token", "accepted, for an agent");
  } else if (reached) {
    Add(checkup, "token",
        tried.ok() ? Finding("accepted, for commands") : tried);
  }
  return is_agent;
}

// All at once, as a sweep uses them.
void CheckHosts(const Settings& settings, pb::Checkup& checkup) {
  if (settings.List("ssh").empty()) return;
  const auto hosts = ParseHosts(settings.List("ssh"));
  if (!hosts.ok()) return Add(checkup, "ssh", hosts.status());
  const auto check = [&](const std::string& host) -> Finding {
    const Finding answer =
        HostShell::Ask({.host = host,
                        .shell = SshCommand(host, hosts->size() == 1, {}),
                        .arguments = {"check", "ssh"}});
    if (answer.ok()) return host + " " + *answer;
    return Problem("cannot use " + host, answer.status().message(),
                   HostAdvice(hosts->size() == 1));
  };
  std::vector<std::future<Finding>> findings;
  for (const std::string& host : *hosts)
    findings.push_back(std::async(std::launch::async, check, host));
  for (std::future<Finding>& finding : findings)
    Add(checkup, "ssh", finding.get());
}

std::string Text(const pb::Checkup& checkup) {
  const Style style = Style::For(STDOUT_FILENO);
  constexpr size_t kStateWidth = 9;
  constexpr size_t kNameWidth = 13;
  std::string text;
  for (const Check& check : checkup.checks()) {
    const Style::Colour colours[] = {Style::kGreen, Style::kYellow,
                                     Style::kRed};
    absl::StrAppend(
        &text,
        style.Paint(colours[check.state()],
                    Pad(Check::State_Name(check.state()), kStateWidth)),
        Pad(check.name(), kNameWidth),
        Indent(Printable(check.detail()), kStateWidth + kNameWidth)
            .substr(kStateWidth + kNameWidth));
  }
  return text;
}

absl::StatusOr<int> Examine(Invocation& invocation) {
  pb::Checkup checkup;
  Add(checkup, "git",
      VersionOf({"git", "--version"}, {2, 31}, "install git 2.31 or newer"));
  CheckProject(invocation, checkup);
  Add(checkup, "disk", CheckDisk(HomePath(), "REPRISE_HOME"));
  Add(checkup, "disk", CheckDisk(SystemTempFolder(), "TMPDIR"));
  const int before = checkup.checks_size();
  bool lends = CheckFleet(/*for_agent=*/false, checkup);
  if (GetEnv("REPRISE_JOIN").empty())
    lends |= CheckFleet(/*for_agent=*/true, checkup);
  CheckHosts(invocation.settings, checkup);
  if (checkup.checks_size() == before)
    Add(checkup, "connection",
        "there is no fleet, so sweeps run here or over --ssh");
  Add(checkup, "confinement", CheckConfinement(), lends);
  ASSIGN_OR_RETURN(const bool json, WantsJson(invocation.settings));
  RETURN_IF_ERROR(Print(json ? ToJson(checkup) : Text(checkup)).status());
  return std::ranges::contains(checkup.checks(), Check::failed, &Check::state)
             ? kExitBlocked
             : kExitClean;
}

}  // namespace

Verb DoctorVerb() {
  std::vector<Setting> settings = RunSettings();
  std::erase_if(settings, [](const Setting& setting) {
    const absl::string_view name = setting.name;
    return name != "python" && name != "ssh";
  });
  settings.push_back(kFormat);
  return {.name = "doctor",
          .summary =
              "Check git, Python, disk, the fleet, ssh hosts and confinement, "
              "and say how to mend each",
          .settings = std::move(settings),
          .run = Examine};
}

}  // namespace reprise
