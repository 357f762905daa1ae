#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "agent/runners/gtest/programs.h"
#include "agent/runners/suite/cases.h"
#include "agent/runners/suite/harnesses.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

using Case = pb::TestCase;

std::string FullName(const Case& test) {
  return absl::StrCat(test.group(), ".", test.titles(0));
}

// A test keeps its id when it is disabled, so that this shows as a skip.
std::string Enabled(const std::string& name) {
  return absl::StrReplaceAll("/" + name,
                             {{"/DISABLED_", "/"}, {".DISABLED_", "."}})
      .substr(1);
}

// A filter has no escapes, so it may also select a few other tests.
std::string FilterFor(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == ':' || c == '-' || c == '*'; }, '?');
  std::string filter = absl::StrCat(name, ":DISABLED_", name);
  for (size_t at = 0; (at = name.find_first_of("./", at)) != name.npos;) {
    ++at;
    absl::StrAppend(&filter, ":", name.substr(0, at), "DISABLED_",
                    name.substr(at));
  }
  return filter;
}

// A test is "BINARY::Suite.Name", and its handle is what follows "::".
class GtestHarness : public Harness {
 public:
  using Harness::Harness;

  absl::Status Load(uint32_t arm) override {
    if (programs_.contains(arm)) return absl::OkStatus();
    ASSIGN_OR_RETURN(
        auto programs,
        FindGtestPrograms(products(arm),
                          stage(arm).built_tree() / suite().directory(),
                          SuiteWords(suite(), "binaries")));
    auto& own = programs_[arm];
    for (auto& [name, program] : programs)
      own[(Path(suite().directory()) / name).string()] = std::move(program);
    std::error_code ignored;
    built_in_[arm] = weakly_canonical(stage(arm).built_tree(), ignored);
    return absl::OkStatus();
  }

  absl::StatusOr<Found> List(const TestChoice& /*choice*/,
                             uint32_t arm) override {
    Found found;
    if (programs_.at(arm).empty()) {
      found.lack = Problem(
          "there are no tests for gtest",
          suite().settings().contains("binaries")
              ? "the build made no GoogleTest binary that `binaries` matches"
              : "the build made no GoogleTest binary",
          "turn CMake's tests on with --runner-args=-DOPTION=ON, or say how to "
          "build them with --build");
    }
    for (const auto& [name, program] : programs_.at(arm)) {
      const Path file = NewReportPath(arm, ".xml");
      Launch launch = LaunchOf(program, arm, {}, "*", file);
      launch.arguments.emplace_back("--gtest_list_tests");
      ASSIGN_OR_RETURN(const Ended ended,
                       Execute(std::move(launch), arm,
                               {.seconds = timeout(), .listing = true}));
      pb::TestCases report;
      if (!ReadJunit(file, report).ok() || !ended.Clean())
        found.unlisted.push_back(NewTest(name, name));
      std::map<std::string, std::string> sources;
      for (const Case& test : report.cases()) {
        if (!program.tests.Has(FullName(test))) continue;
        const auto [source, is_new] = sources.try_emplace(test.source_file());
        if (is_new)
          source->second = SourceOf(test, program, arm).value_or(name);
        const std::string id = Enabled(FullName(test));
        found.tests.push_back(
            NewTest(absl::StrCat(name, "::", id), source->second, id));
      }
    }
    return found;
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm,
                              const Round& round) override {
    const auto found = programs_.at(arm).find(std::string(FileOf(test.name())));
    if (found == programs_.at(arm).end()) return NotFound(test);
    const GtestProgram& program = found->second;
    if (program.disabled.Has(test.handle())) {
      return Conclude({.completion = {.exit = Exit{}}}, arm,
                      NewCase(Case::SKIPPED, "disabled in CTest"), false);
    }
    const Path file = NewReportPath(arm, ".xml");
    const bool whole = test.handle().empty();
    ASSIGN_OR_RETURN(
        const Ended ended,
        Execute(LaunchOf(program, arm, round,
                         whole ? "*" : FilterFor(test.handle()), file),
                arm, {timeout()}));
    pb::TestCases report;
    ReadJunit(file, report).IgnoreError();
    for (Case& one : *report.mutable_cases()) {
      // Its clock counts whole milliseconds.
      one.clear_seconds();
      if (one.outcome() == Case::SKIPPED && one.message().empty())
        one.set_message(FullName(one) == test.handle() ? "skipped"
                                                       : "disabled");
      // A failure with no name is one of SetUpTestSuite or of an environment.
      one.set_group(whole || one.titles(0).empty() ? test.handle()
                                                   : Enabled(FullName(one)));
      one.clear_titles();
    }
    const Words words(report);
    const std::optional<Case> word = words.On(test.handle());
    return Conclude(ended, arm, word, !ended.Clean(), words.AnyFailed());
  }

 private:
  // The compiler saw it from some folder above the binary.
  std::optional<std::string> SourceOf(const Case& test,
                                      const GtestProgram& program,
                                      uint32_t arm) const {
    if (test.source_file().empty()) return std::nullopt;
    for (Path from = Path(program.command.front()).parent_path();
         from.has_relative_path(); from = from.parent_path()) {
      if (!Exists(from / test.source_file())) continue;
      const std::string file = FromRoot(arm, from / test.source_file());
      return file.empty() ? std::nullopt : std::optional(file);
    }
    return std::nullopt;
  }

  Launch LaunchOf(const GtestProgram& program, uint32_t arm, const Round& round,
                  const std::string& filter, const Path& report) const {
    const std::string root = stage(arm).root();
    const auto move = [&](const std::string& text) {
      return absl::StrReplaceAll(text,
                                 {{built_in_.at(arm), root},
                                  {stage(arm).built_tree().string(), root}});
    };
    Launch launch = NewLaunch(arm, round);
    launch.directory = move(program.directory);
    for (const auto& [name, value] : program.variables)
      launch.environment[name] = move(value);
    for (const std::string& change : program.changes)
      ModifyEnvironment(move(change), launch.environment);
    for (const char* name : {"GTEST_SHARD_INDEX", "GTEST_TOTAL_SHARDS"})
      launch.environment.erase(name);
    // Each line of progress would wake the slot. Versions before 1.11 refuse
    // the flag, but pass over the variable.
    launch.environment.try_emplace("GTEST_BRIEF", "1");
    std::vector<std::string>& words = launch.arguments;
    std::ranges::transform(program.command, std::back_inserter(words), move);
    std::ranges::copy(SuiteWords(suite(), "test_args"),
                      std::back_inserter(words));
    words.insert(
        words.end(),
        {"--gtest_filter=" + filter, "--gtest_output=xml:" + report.string(),
         "--gtest_repeat=1", "--gtest_color=no", "--gtest_print_time=0"});
    return launch;
  }

  // By arm and name.
  std::map<uint32_t, std::map<std::string, GtestProgram>> programs_;
  std::map<uint32_t, std::string> built_in_;
};

}  // namespace

std::unique_ptr<Harness> MakeGtestHarness(Workspace& workspace,
                                          uint32_t suite) {
  return std::make_unique<GtestHarness>(workspace, suite);
}

}  // namespace reprise
