#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "agent/runners/suite/cases.h"
#include "agent/runners/suite/harnesses.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

using Case = pb::TestCase;

constexpr const char* kNoName = "(?!)";
// With more, the runner loads all files.
constexpr size_t kMostFilePatterns = 200;
// What a process may take besides its test, until one has shown how long it
// takes to start; and after that, at least.
constexpr double kFirstStartSeconds = 60;
constexpr double kLeastStartSeconds = 5;

// For a JavaScript regular expression.
std::string Escape(std::string text) {
  static const RE2 kSpecial(R"([\\^$.*+?()[\]{}|])", RE2::Latin1);
  RE2::GlobalReplace(&text, kSpecial, R"(\\\0)");
  // No argument can hold a zero byte, and U+FFFD may stand for half a pair of
  // surrogates.
  return absl::StrReplaceAll(
      text, {{absl::string_view("\0", 1), R"(\x00)"}, {"\uFFFD", "[^]"}});
}

// Versions differ in what they put between and before the titles.
std::string NamePattern(const Case& test) {
  if (test.titles().empty()) return "";
  return absl::StrCat(
      "^ ?",
      absl::StrJoin(
          test.titles(), "(?: | > )",
          [](std::string* out, const std::string& it) { *out += Escape(it); }),
      "$");
}

// A test is "FILE::describe::title", and its handle is a pattern for -t. A file
// that stands for its tests has none.
class NodeHarness : public Harness {
 public:
  NodeHarness(Workspace& workspace, uint32_t suite)
      : Harness(workspace, suite), support_(workspace.context().support) {}

  absl::StatusOr<Found> List(const TestChoice& choice, uint32_t arm) override {
    const std::optional<std::vector<std::string>> files =
        FilePatterns(choice, arm);
    if (const absl::Status lack = Lacks(arm, "package.json");
        !files || !lack.ok())
      return Found{.lack = lack};
    pb::TestCases reports[2];
    for (pb::TestCases& report : reports) {
      const Path file = NewReportPath(arm, ".json");
      ASSIGN_OR_RETURN(Launch launch, LaunchOf(arm, {}, kNoName, file));
      launch.arguments.insert(launch.arguments.end(), files->begin(),
                              files->end());
      ASSIGN_OR_RETURN(const Ended ended,
                       Execute(std::move(launch), arm,
                               {.seconds = kListSeconds, .listing = true}));
      if (!Read(file, arm, report)) {
        if (ended.Clean()) return Found{};
        return Found{.failure =
                         absl::StrCat(suite().runner(), " ", ended.Log())};
      }
      start_seconds_ = std::max(start_seconds_, ended.completion.wall_seconds);
    }
    return TestsOf(reports[0], reports[1], NamePattern);
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm,
                              const Round& round) override {
    const Path file = NewReportPath(arm, ".json");
    ASSIGN_OR_RETURN(Launch launch, LaunchOf(arm, round, test.handle(), file));
    if (jest()) launch.arguments.emplace_back("--runTestsByPath");
    launch.arguments.push_back(RealRoot(arm) / test.file());
    const double start = start_seconds_ == 0
                             ? kFirstStartSeconds
                             : std::max(kLeastStartSeconds, 3 * start_seconds_);
    ASSIGN_OR_RETURN(const Ended ended,
                     Execute(std::move(launch), arm, {timeout() + start}));
    pb::TestCases report;
    const bool reported = Read(file, arm, report);
    const Words words(report);
    std::optional<Case> word = words.On(test.name());
    if (word) {
      start_seconds_ = std::max(
          start_seconds_, ended.completion.wall_seconds - word->seconds());
      return Conclude(ended, arm, word, true, words.AnyFailed());
    }
    // Its file may have failed to load.
    word = words.On(test.file());
    if (word && word->outcome() != Case::FAILED) word.reset();
    pb::Run run = Conclude(ended, arm, word, !reported);
    if (reported) run.clear_wall_seconds();
    return run;
  }

 private:
  bool jest() const { return suite().runner() == "jest"; }

  // The runners know files by their real paths.
  Path RealRoot(uint32_t arm) const {
    std::error_code ignored;
    return weakly_canonical(stage(arm).root(), ignored);
  }

  // Words that make the runner load at least the chosen files: none for all,
  // and nullopt if there can be no such file.
  std::optional<std::vector<std::string>> FilePatterns(const TestChoice& choice,
                                                       uint32_t arm) const {
    std::set<std::string> patterns;
    for (const std::string& selector : choice.selectors()) {
      const std::string path(FileOf(selector));
      if (absl::StartsWith(selector, kPatternMark)) {
        const std::string pattern = selector.substr(kPatternMark.size());
        // Another runner's pattern might pass for an option.
        if (!absl::StartsWith(pattern, "-")) patterns.insert(pattern);
      } else if (path == "." || IsWithin(suite().directory(), path)) {
        return std::vector<std::string>();
      } else if (IsWithin(path, suite().directory())) {
        const std::string whole = RealRoot(arm) / path;
        patterns.insert(jest() ? Escape(whole) : whole);
      }
    }
    if (patterns.empty()) return std::nullopt;
    if (patterns.size() > kMostFilePatterns) patterns.clear();
    return std::vector(patterns.begin(), patterns.end());
  }

  // As Node would find the package from the suite's folder.
  absl::StatusOr<Path> FindScript(uint32_t arm) const {
    const Path script = jest() ? "node_modules/jest/bin/jest.js"
                               : "node_modules/vitest/vitest.mjs";
    for (absl::string_view folder = suite().directory();;
         folder = FolderOf(folder)) {
      Path path = stage(arm).root() / std::string(folder) / script;
      if (Exists(path)) return path;
      if (folder.empty()) break;
    }
    return Problem(
        absl::StrCat("cannot find ", suite().runner(), " for ",
                     stage(arm).arm().name()),
        "there is no " + script.string(),
        "install the project's packages, or say how, such as --setup 'npm ci'",
        absl::StatusCode::kFailedPrecondition);
  }

  absl::StatusOr<Launch> LaunchOf(uint32_t arm, const Round& round,
                                  const std::string& names,
                                  const Path& report) const {
    Launch launch = NewLaunch(arm, round);
    Environment& environment = launch.environment;
    const std::optional<Path> node =
        FindProgram("node", environment["PATH"], "/");
    if (!node) {
      return Problem("cannot run " + suite().runner(), "node is not on PATH",
                     "install it, or choose agents that have it with --on",
                     absl::StatusCode::kFailedPrecondition);
    }
    ASSIGN_OR_RETURN(const Path script, FindScript(arm));
    const Path derived = stage(arm).derived();
    environment["PATH"] =
        absl::StrCat((launch.directory / "node_modules/.bin").string(), ":",
                     (stage(arm).root() / "node_modules/.bin").string(), ":",
                     environment["PATH"]);
    environment["REPRISE_REPORT"] = report;
    environment.try_emplace("NODE_COMPILE_CACHE", derived / "node");
    std::vector<std::string>& words = launch.arguments = {*node};
    std::ranges::copy(SuiteWords(suite(), "node_args"),
                      std::back_inserter(words));
    if (!jest()) words.push_back(support_ / "reprise-vitest.mjs");
    words.push_back(script);
    words.append_range(suite().arguments());
    if (jest()) {
      words.insert(
          words.end(),
          {"--reporters=" + (support_ / "reprise-jest.cjs").string(),
           "--cacheDirectory=" + (derived / "jest").string(), "--runInBand",
           "--forceExit", "--coverage=false", "--watchman=false", "--bail=0"});
    } else {
      words.emplace_back("--coverage.enabled=false");
    }
    if (!names.empty()) words.push_back("--testNamePattern=" + names);
    words.emplace_back("--passWithNoTests=true");
    return launch;
  }

  // False if there is no report.
  bool Read(const Path& file, uint32_t arm, pb::TestCases& report) const {
    const absl::StatusOr<std::string> text = ReadReport(file);
    if (!text.ok() || !ParseJson(*text, report).ok()) return false;
    const Path root = RealRoot(arm);
    for (Case& test : *report.mutable_cases())
      test.set_group(Path(test.group()).lexically_relative(root));
    return true;
  }

  Path support_;
  // The most that a process has taken besides its test.
  double start_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Harness> MakeNodeHarness(Workspace& workspace, uint32_t suite) {
  return std::make_unique<NodeHarness>(workspace, suite);
}

}  // namespace reprise
