#include "agent/workspace/build_plan.h"

#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/workspace/toolchains.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/suite.h"

namespace reprise {

absl::StatusOr<BuildPlan> PlanBuild(const Context& context,
                                    const Environment& environment) {
  // The first of each must be there.
  static const std::map<std::string, std::vector<std::string>> kTools = {
      {"cargo", {"cargo", "rustc", "cc"}},
      {"go", {"go", "cc"}},
      {"gtest", {"cmake", "c++"}}};
  const pb::Execution& execution = context.execution;
  const std::string& own = execution.build();
  BuildPlan plan{.shell = own, .fills_tree = !own.empty()};
  std::vector<std::string> steps;
  for (int number = 0; number < execution.suites_size(); ++number) {
    const pb::Suite& suite = execution.suites(number);
    const auto tools = kTools.find(suite.runner());
    if (tools == kTools.end()) continue;
    const bool gtest = suite.runner() == "gtest";
    const bool is_built = gtest && !own.empty();
    const auto path = environment.find("PATH");
    if (!is_built && (path == environment.end() ||
                      !FindProgram(tools->second[0], path->second, "/"))) {
      return Problem("cannot build the tests for the runner " + suite.runner(),
                     tools->second[0] + " is not on PATH",
                     "install it, or choose agents that have it with --on",
                     absl::StatusCode::kFailedPrecondition);
    }
    std::vector<std::string> words = {
        "sh",
        context.support / "suite.sh",
        suite.runner(),
        absl::StrCat(number),
        suite.directory(),
        is_built ? "built" : absl::StrJoin(SuiteWords(suite, "scope"), "\n")};
    words.append_range(suite.arguments());
    steps.push_back(ShellLine(words));
    plan.tools += ToolchainKey(tools->second, environment);
    plan.fills_tree |= gtest;
  }
  if (steps.empty()) return plan;
  if (!own.empty()) steps.insert(steps.begin(), ShellLine({{"sh", "-c", own}}));
  plan.shell = absl::StrJoin(steps, " && ");
  // CMake asks binaries for their tests while it builds.
  if (UsesRunner(execution, "gtest")) {
    plan.shell.insert(
        0, "unset GTEST_FILTER GTEST_SHARD_INDEX GTEST_TOTAL_SHARDS; ");
  }
  plan.title = "the build";
  return plan;
}

absl::Status CheckDownloads(const std::string& arm, const std::string& log) {
  static const RE2 kNetwork(
      "dial tcp|Could(n't| not) resolve (host|proxy)|spurious network error|"
      "TLS handshake timeout|Temporary failure in name resolution|"
      "npm (ERR!|error) network",
      RE2::Latin1);
  if (!RE2::PartialMatch(log, kNetwork)) return absl::OkStatus();
  return Problem("cannot download what " + arm + " needs", log,
                 "check the network, or vendor the dependencies",
                 absl::StatusCode::kFailedPrecondition);
}

}  // namespace reprise
