#include "cli/client/suites.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "cli/client/selectors.h"
#include "cli/source/detection.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

using Suites = std::vector<pb::Suite>;
using Words = std::vector<std::string>;

// The keys that each runner's suite takes, besides `runner` and `directory`.
const std::map<std::string, std::set<std::string>>& KeysByRunner() {
  static const std::map<std::string, std::set<std::string>> kKeys = {
      {"cargo", {"runner_args", "test_args"}},
      {"go", {"runner_args", "test_args"}},
      {"gtest", {"binaries", "runner_args", "test_args"}},
      {"jest", {"runner_args"}},
      {"junit", {"command", "reports", "select"}},
      {"pytest", {}},
      {"vitest", {"runner_args"}}};
  return kKeys;
}

// False if the suite's runner has no such key.
bool Set(pb::Suite& suite, const std::string& key, const Words& words) {
  if (!KeysByRunner().at(suite.runner()).contains(key)) return false;
  if (key == "command" || key == "runner_args") {
    suite.mutable_arguments()->Assign(words.begin(), words.end());
  } else {
    SetSuiteWords(suite, key, words);
  }
  return true;
}

absl::StatusOr<pb::Suite> ReadTable(const Toml& table, const Path& root) {
  const auto refuse = [&](const std::string& key, absl::string_view cause) {
    const auto entry = table.contains(key) ? table.find(key) : table.begin();
    return Problem(
        absl::StrCat(
            "bad [[suites]] in reprise.toml",
            table.empty() ? "" : absl::StrCat(", line ", entry->second.line)),
        cause, "see an example with `reprise init --print`");
  };
  const auto text = [&](const std::string& key) {
    return table.contains(key) ? absl::StrJoin(table.at(key).values, ",") : "";
  };
  pb::Suite suite;
  suite.set_runner(absl::AsciiStrToLower(text("runner")));
  if (!KeysByRunner().contains(suite.runner())) {
    return refuse("runner",
                  "`runner` must be one of " +
                      absl::StrJoin(KeysByRunner(), ", ",
                                    [](std::string* out, const auto& it) {
                                      *out += it.first;
                                    }));
  }
  const absl::StatusOr<std::string> folder =
      FromRoot("./" + text("directory"), root, "",
               [&](const std::string& path) { return IsFolder(root / path); });
  if (!folder.ok())
    return refuse("directory",
                  "the repository has no folder " + text("directory"));
  if (*folder != ".") suite.set_directory(*folder);
  for (const auto& [typed, entry] : table) {
    const std::string key = absl::StrReplaceAll(typed, {{"-", "_"}});
    if (key == "runner" || key == "directory") continue;
    if (entry.is_nested)
      return refuse(typed, typed + " must be a list of texts");
    // One text would be taken for the name of a program.
    if (key == "command" && !entry.is_list)
      return refuse(typed, R"(command is a list, such as ["make", "test"])");
    if (Set(suite, key, entry.values)) continue;
    std::set<std::string> keys = KeysByRunner().at(suite.runner());
    keys.insert({"directory", "runner"});
    return refuse(typed, absl::StrCat(suite.runner(), " has no key ", typed,
                                      ", only ", absl::StrJoin(keys, ", ")));
  }
  return suite;
}

// The files and folders that the operands lead to, or else the current folder.
Words Starts(const UserRepository& repository, const Words& operands) {
  const Path& root = repository.root();
  std::set<std::string> starts;
  for (const std::string& word :
       ExpandSelectorFiles(operands).value_or(Words())) {
    const absl::StatusOr<std::string> path = FromRoot(
        std::string(absl::StripSuffix(FileOf(word), "/...")), root,
        repository.prefix(), [&](const auto& it) { return Exists(root / it); });
    starts.insert(!path.ok()     ? (absl::EndsWith(FileOf(word), ".py")
                                        ? std::string(FileOf(word))
                                        : repository.prefix())
                  : *path == "." ? ""
                                 : *path);
  }
  if (starts.empty()) return {repository.prefix()};
  return {starts.begin(), starts.end()};
}

absl::StatusOr<Suites> Detect(const Settings& settings,
                              const UserRepository& repository,
                              const Words& operands,
                              const std::string& runner) {
  Suites suites;
  const bool is_pytest =
      runner == "pytest" ||
      (runner.empty() && (settings.Has("pytest-args") || settings.Has("m")));
  if (!is_pytest && runner != "junit") {
    ASSIGN_OR_RETURN(
        suites, DetectSuites(repository, Starts(repository, operands), runner));
    // From a folder with no tests, `check` still covers the whole change.
    if (suites.empty() && !(operands.empty() && repository.prefix().empty())) {
      const std::string start = operands.empty() ? "" : repository.prefix();
      ASSIGN_OR_RETURN(suites, DetectSuites(repository, {start}, runner));
    }
  }
  if (suites.empty()) {
    suites.emplace_back().set_runner(runner.empty() ? "pytest" : runner);
    if (runner == "junit") suites.back().set_directory(repository.prefix());
  }
  if (suites.front().runner() == suites.back().runner()) return suites;
  return Problem(
      "cannot tell which tests to run",
      "there are tests for " +
          absl::StrJoin(suites, ", ",
                        [](std::string* out, const pb::Suite& it) {
                          absl::StrAppend(out, it.runner(),
                                          it.directory().empty() ? "" : " in ",
                                          it.directory());
                        }),
      "name a test file or folder, choose with --runner, or list them all as "
      "[[suites]] in reprise.toml");
}

// The options with which the package's own `test` script starts the runner,
// where they decide which tests there are and how they load.
void FollowTestScript(const Path& root, pb::Suite& suite) {
  std::string script;
  RE2::PartialMatch(
      ReadFile(root / suite.directory() / "package.json").value_or(""),
      R"re("test"\s*:\s*"((?:[^"\\]|\\.)*)")re", &script);
  if (absl::StrContains(script, "--experimental-vm-modules"))
    SetSuiteWords(suite, "node_args", {"--experimental-vm-modules"});
  std::string file;
  if (suite.arguments().empty() &&
      RE2::PartialMatch(
          script, suite.runner() + R"([^&|;]* (?:--config|-c)[ =]([\w./-]+))",
          &file)) {
    suite.add_arguments("--config=" + file);
  }
}

absl::Status SetFilter(const Settings& settings, pb::Suite& suite) {
  const std::string& runner = suite.runner();
  if (const RE2 pattern(settings.Text("k"), RE2::Quiet);
      !pattern.ok() &&
      (runner == "go" || runner == "jest" || runner == "vitest")) {
    return settings.Refuse(
        "k", "it is no RE2 regular expression: " + pattern.error());
  }
  SetSuiteWords(suite, "filter", {settings.Text("k")});
  return absl::OkStatus();
}

absl::Status ApplySettings(const Settings& settings, Suites& suites) {
  for (const std::string name :
       {"binaries", "reports", "runner-args", "select", "test-args"}) {
    if (!settings.Has(name)) continue;
    bool used = false;
    for (pb::Suite& suite : suites)
      used |= Set(suite, absl::StrReplaceAll(name, {{"-", "_"}}),
                  settings.List(name));
    if (!used && !settings.IsFromFile(name))
      return settings.Refuse(name, "it is not for " + suites.front().runner());
  }
  const auto pytests = std::ranges::count(suites, "pytest", &pb::Suite::runner);
  if (pytests == 0 && settings.Has("m"))
    return settings.Refuse("m", "only pytest has markers");
  if (pytests > 1) {
    return Problem("reprise.toml has several suites for pytest", "",
                   "keep one, for a folder that holds them all");
  }
  for (pb::Suite& suite : suites) {
    if (settings.Has("k") && suite.runner() != "pytest")
      RETURN_IF_ERROR(SetFilter(settings, suite));
    if (suite.runner() == "junit" && suite.arguments().empty()) {
      return Problem("the runner junit needs a command", "",
                     "give it after --, or as `command` of a [[suites]] in "
                     "reprise.toml");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ChosenRunner(const Settings& settings) {
  if (!settings.Has("runner")) return "";
  return settings.Choice("runner", {"pytest", "gtest", "go", "cargo", "jest",
                                    "vitest", "junit", "command"});
}

absl::Status ReadSuites(const Settings& settings,
                        const UserRepository& repository, const Words& operands,
                        Words& command, pb::Execution& execution) {
  ASSIGN_OR_RETURN(std::string runner, ChosenRunner(settings));
  if (command.empty() && runner == "command") {
    return settings.Refuse(
        "runner",
        "the command must follow --, as in: reprise sweep -- make check");
  }
  execution.set_runner("command");
  if (!command.empty() && (runner != "junit" || settings.IsFromFile("runner")))
    return absl::OkStatus();

  Suites suites;
  for (const Toml& table : settings.Tables("suites")) {
    ASSIGN_OR_RETURN(pb::Suite suite, ReadTable(table, repository.root()));
    if (command.empty() && (runner.empty() || runner == suite.runner()))
      suites.push_back(std::move(suite));
  }
  // In a suite's folder, or above some, only those are meant.
  const auto is_elsewhere = [&](const pb::Suite& suite) {
    return !IsWithin(suite.directory(), repository.prefix()) &&
           !IsWithin(repository.prefix(), suite.directory());
  };
  if (operands.empty() && !std::ranges::all_of(suites, is_elsewhere))
    std::erase_if(suites, is_elsewhere);
  if (suites.empty()) {
    ASSIGN_OR_RETURN(suites, Detect(settings, repository, operands, runner));
    if (runner == "junit")
      Set(suites.front(), "command", std::exchange(command, {}));
    if (suites.front().runner() == "pytest")
      suites.front().set_directory(repository.prefix());
  }
  RETURN_IF_ERROR(ApplySettings(settings, suites));

  const bool is_mixed =
      std::ranges::count(suites, suites.front().runner(), &pb::Suite::runner) <
      std::ssize(suites);
  execution.set_runner(is_mixed ? "suites" : suites.front().runner());
  execution.clear_directory();
  for (pb::Suite& suite : suites) {
    if (suite.runner() == "pytest") execution.set_directory(suite.directory());
    if (suite.runner() == "jest" || suite.runner() == "vitest")
      FollowTestScript(repository.root(), suite);
    if (execution.runner() != "pytest") *execution.add_suites() = suite;
  }
  return absl::OkStatus();
}

}  // namespace reprise
