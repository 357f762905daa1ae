#include "agent/runners/runner.h"

#include <sys/wait.h>

#include <cstring>

#include "absl/strings/str_cat.h"
#include "agent/runners/command/command_runner.h"
#include "agent/runners/pytest/pytest_runner.h"
#include "agent/runners/suite/suite_runner.h"
#include "agent/runners/trace/trace_runner.h"
#include "agent/runners/workload/workload_runner.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

// As timeout(1) has it.
constexpr int kTimedOut = 124;

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> MakeRunner(Workspace& workspace) {
  if (!workspace.execution().suites().empty())
    return MakeSuiteRunner(workspace);
  const std::string& name = workspace.execution().runner();
  if (name == "pytest") return MakePytestRunner(workspace);
  if (name == "command") return MakeCommandRunner(workspace);
  if (name == "trace") return MakeTraceRunner(workspace);
  if (name == "workload") return MakeWorkloadRunner(workspace);
  return Problem("the agent has no runner called " + name, "",
                 "upgrade the agent", absl::StatusCode::kFailedPrecondition);
}

absl::StatusOr<std::vector<pb::Run>> Runner::RunTogether(
    std::span<const pb::Test> /*tests*/, uint32_t /*arm*/) {
  return Problem("cannot shuffle these tests",
                 "their runner gives each test a process of its own",
                 "leave out --shuffle");
}

uint32_t DeriveSeed(uint32_t seed, absl::string_view salt) {
  return DigestPrefix(Sha256Of(absl::StrCat(seed, " ", salt))) % UINT32_MAX + 1;
}

void FailByEnding(std::optional<int> wait_status, double timeout_seconds,
                  pb::Run& run) {
  run.set_outcome(pb::Run::FAILED);
  run.set_timed_out(!wait_status);
  run.set_exit_status(wait_status ? ExitStatus(*wait_status) : kTimedOut);
  std::string& summary = *run.mutable_output()->mutable_summary();
  if (!wait_status) {
    summary = "timed out after " + FormatSeconds(timeout_seconds);
  } else if (WIFSIGNALED(*wait_status)) {
    summary = absl::StrCat("killed by signal ", WTERMSIG(*wait_status), " (",
                           strsignal(WTERMSIG(*wait_status)), ")");
  } else {
    summary = absl::StrCat("exit status ", run.exit_status());
  }
}

}  // namespace reprise
