#include "cli/client/run_settings.h"

#include <re2/re2.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/client/suites.h"
#include "cli/output.h"
#include "common/base/digest.h"
#include "common/base/filters.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

using enum Setting::Shape;

constexpr double kDefaultTimeoutSeconds = 300;

absl::Status ReadEnvironment(const Settings& settings, bool remote,
                             pb::Execution& execution) {
  const Environment own = CurrentEnvironment();
  std::vector<std::string> entries = settings.List("env");
  if (remote && own.contains("PYTHONHASHSEED"))
    entries.insert(entries.begin(), "PYTHONHASHSEED");
  for (const std::string& entry : entries) {
    const auto [name, value] = std::pair<std::string, std::string>(
        absl::StrSplit(entry, absl::MaxSplits('=', 1)));
    if (!RE2::FullMatch(name, R"([^\s\x00]+)"))
      return settings.Refuse("env", "it is not NAME or NAME=VALUE");
    if (name == entry && !own.contains(name)) {
      if (settings.IsFromFile("env")) continue;
      return settings.Refuse("env",
                             name + " is not set here, and no value is given");
    }
    pb::Variable& variable = *execution.add_environment();
    variable.set_name(name);
    variable.set_value(name == entry ? own.at(name) : value);
  }
  return absl::OkStatus();
}

absl::Status ReadPython(const Settings& settings,
                        const UserRepository& repository, bool remote,
                        pb::Execution& execution) {
  if (!MayUsePython(execution) && !settings.Has("python"))
    return absl::OkStatus();
  const std::optional<Path> found = FindPython(
      settings, repository.root(), repository.root() / repository.prefix());
  pb::Python& python = *execution.mutable_python();
  python.set_path(found.value_or(settings.Text("python")));
  if (remote) {
    std::string text = python.path();
    if (found)
      text = RunTool({{*found, "--version"}, repository.root()})
                 .value_or(Finished())
                 .out;
    RE2::PartialMatch(text, R"((?i)python ?(3\.\d+))",
                      python.mutable_version());
    return absl::OkStatus();
  }
  if (found || (!settings.Has("python") && !UsesRunner(execution, "pytest")))
    return absl::OkStatus();
  return Problem("cannot find the Python " + settings.Text("python", "python3"),
                 "there is no such program",
                 "name the project's Python with --python");
}

}  // namespace

// Links are not followed, since a virtual environment's Python is one.
std::optional<Path> FindPython(const Settings& settings, const Path& root,
                               const Path& here) {
  if (settings.Has("python")) {
    const Path& from = settings.IsFromFile("python") ? root : here;
    const std::string name = settings.Text("python");
    if (Exists(from / name / "bin/python"))
      return (from / name / "bin/python").lexically_normal();
    const std::optional<Path> found = FindProgram(name, GetEnv("PATH"), from);
    return found ? std::optional(found->lexically_normal()) : std::nullopt;
  }
  for (const Path& environment :
       {Path(GetEnv("VIRTUAL_ENV")), Path(GetEnv("CONDA_PREFIX")),
        here / ".venv", root / ".venv"}) {
    if (!environment.empty() && Exists(environment / "bin/python"))
      return environment / "bin/python";
  }
  return FindProgram("python3", GetEnv("PATH"), here);
}

std::vector<Setting> RunSettings() {
  return {
      {"runs", kValue, "N", "Make exactly N runs of each test in each tree",
       true},
      {"for", kValue, "TIME", "Start no run later than this, such as 10m",
       true},
      {"jobs", kValue, "N",
       "Runs at a time here, or on each --ssh host [all cores]", true},
      {"timeout", kValue, "SECONDS",
       "Count a run as failed after this long [300]", true},
      {"seed", kValue, "N",
       "Derive all seeds from N, to redo a sweep [random]"},
      {"head", kValue, "REF",
       "The tree to test [the work tree, with untracked files]"},
      {"python", kValue, "PATH",
       "[the active environment, else .venv, else python3]", true},
      {"runner", kValue, "NAME",
       "pytest, gtest, go, cargo, jest, vitest, junit or command [detected]",
       true},
      {"suites", kTables, "", "The runners and folders of a monorepo", true},
      {"runner-args", kList, "WORD",
       "Add a word for cmake, go test, cargo test, jest or vitest; repeatable",
       true},
      {"test-args", kList, "WORD",
       "Add a word for each test binary; repeatable", true},
      {"binaries", kList, "GLOB",
       "gtest: the test binaries [those that CTest runs]", true},
      {"reports", kList, "GLOB", "junit: the XML files that the command writes",
       true},
      {"select", kList, "WORD",
       "junit: a word to run only {class} and {name}; repeatable", true},
      {"k", kValue, "EXPRESSION",
       "Select by name, as the runner's own filter does"},
      {"m", kValue, "EXPRESSION", "pytest's -m: select by marker"},
      {"pytest-args", kList, "WORD",
       "Add a word to pytest's command line; repeatable", true},
      {"fresh", kSwitch, "", "Start a new interpreter for every run", true},
      {"shuffle", kSwitch, "",
       "Run each round in one process, in a seeded order", true},
      {"filter", kList, "REGEX",
       "Ignore what this RE2 pattern matches in output; repeatable", true},
      {"serial", kList, "TEST",
       "Never run these tests beside another; repeatable", true},
      {"setup", kValue, "SHELL",
       "Install dependencies; cached until their files change", true},
      {"setup-inputs", kList, "PATH",
       "A further file that setup depends on; repeatable", true},
      {"build", kValue, "SHELL", "Build each tree, once", true},
      {"env", kList, "NAME[=VALUE]", "Give runs this variable; repeatable",
       true},
      {"include", kList, "PATH",
       "Take along a path that git ignores; repeatable", true},
      {"import-roots", kList, "PATH",
       "A further folder to import the project from; repeatable", true},
      {"cache-size", kValue, "SIZE",
       "Keep this machine's caches below this [20G]", true},
      {"project", kValue, "NAME",
       "The project's name [its remote's host and path]", true},
      {"on", kList, "LABEL", "Use only agents with this label; repeatable",
       true},
      {"priority", kValue, "N",
       "Go before this token's sweeps of lower priority [0]", true},
      {"key", kValue, "TEXT",
       "Make a repeat of this submission the same sweep"},
      {"ssh", kList, "HOST[,HOST]", "Run on these machines, through ssh", true},
      kLocal,
      {"detach", kSwitch, "",
       "Print the sweep's id, and leave it to the fleet"},
      {"dry-run", kSwitch, "",
       "Show the tests, what would be sent and the expected time"},
      kReportFormat,
  };
}

std::vector<Setting> RunSettingsWithout(
    std::initializer_list<absl::string_view> names) {
  std::vector<Setting> settings = RunSettings();
  std::erase_if(settings, [&](const Setting& it) {
    return std::ranges::contains(names, it.name);
  });
  return settings;
}

std::vector<Setting> SweepSettings() {
  std::vector<Setting> settings = {
      {"base", kValue, "REF",
       "Compare with this, from its merge base [the default branch]", true},
      {"tests-from", kValue, "head", "Use head's test files in both trees"},
      {"threshold", kValue, "PERCENT", "The change in time that counts [10]",
       true},
      {"rule-out", kValue, "PERCENT",
       "Run until a failure rate this high is excluded", true},
  };
  settings.append_range(RunSettings());
  return settings;
}

absl::Status ReadRunSettings(const Settings& settings, bool remote,
                             pb::SweepSpec& spec) {
  pb::Execution& execution = *spec.mutable_execution();
  ASSIGN_OR_RETURN(
      const double timeout,
      settings.Seconds("timeout", kDefaultTimeoutSeconds, kMaxSeconds));
  ASSIGN_OR_RETURN(const double budget,
                   settings.Seconds("for", 0, kMaxSeconds));
  ASSIGN_OR_RETURN(
      const int64_t seed,
      settings.Integer("seed",
                       static_cast<uint32_t>(DigestPrefix(RandomBytes(8))), 0,
                       UINT32_MAX));
  ASSIGN_OR_RETURN(const int64_t priority,
                   settings.Integer("priority", 0, -1'000, 1'000));
  ASSIGN_OR_RETURN(const bool fresh, settings.Switch("fresh"));
  execution.set_timeout_seconds(timeout);
  execution.set_seed(seed);
  ASSIGN_OR_RETURN(const bool shuffle, settings.Switch("shuffle"));
  execution.set_fresh(fresh);
  execution.set_shuffle(shuffle);
  const std::vector<std::string> filters = settings.List("filter");
  if (const auto compiled = Filters::Compile(filters); !compiled.ok())
    return compiled.status();
  execution.mutable_filters()->Assign(filters.begin(), filters.end());
  spec.set_budget_seconds(budget);
  spec.set_priority(static_cast<int32_t>(priority));
  // The seed is no part of what a retry must repeat, unless the user chose it.
  if (!settings.Text("key").empty())
    spec.set_key(KeyOf({settings.Text("key"), settings.Text("seed")}));
  if (!remote && settings.Has("on") && !settings.IsFromFile("on")) {
    return Problem(
        "--on chooses among a fleet's agents",
        "this sweep would run on this machine",
        "set REPRISE_JOIN or run `reprise login`, or leave out --on");
  }
  for (const std::string& labels :
       remote ? settings.List("on") : std::vector<std::string>()) {
    for (const absl::string_view label :
         absl::StrSplit(labels, ',', absl::SkipEmpty())) {
      spec.add_labels(ValidUtf8(label));
    }
  }
  return ReadEnvironment(settings, remote, execution);
}

absl::Status ReadRunner(const Settings& settings,
                        const UserRepository& repository,
                        std::vector<std::string> command, bool remote,
                        pb::Execution& execution,
                        const std::vector<std::string>& operands) {
  execution.set_directory(repository.prefix());
  RETURN_IF_ERROR(
      ReadSuites(settings, repository, operands, command, execution));
  execution.set_project(
      ValidUtf8(settings.Text("project", repository.project())));
  if (execution.project().empty())
    return settings.Refuse("project", "it is empty");
  execution.set_checkout(repository.root());
  execution.set_build(settings.Text("build"));
  if (command.empty()) {
    command = settings.List("pytest-args");
    for (const char* flag : {"k", "m"}) {
      if (settings.Has(flag))
        command.insert(command.end(),
                       {absl::StrCat("-", flag), settings.Text(flag)});
    }
  } else if (const Path program =
                 (repository.root() / repository.prefix() / command[0])
                     .lexically_normal();
             !remote &&
             Exists(program.parent_path().parent_path() / "pyvenv.cfg")) {
    command[0] = program;  // The trees do not hold the virtual environment.
  }
  execution.mutable_arguments()->Assign(command.begin(), command.end());
  return ReadPython(settings, repository, remote, execution);
}

}  // namespace reprise
