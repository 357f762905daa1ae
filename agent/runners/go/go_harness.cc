#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/runners/go/go_output.h"
#include "agent/runners/suite/harnesses.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

using Case = pb::TestCase;

// A subtest that passed among its siblings and fails this often alone needs
// them.
constexpr int kTriesAlone = 8;

bool HadNoSuchTest(const Ended& ended) {
  return absl::StrContains(ended.completion.output.text,
                           "testing: warning: no tests to run");
}

// A test is "FOLDER::TestName/subtest", and its handle is what follows "::".
class GoHarness : public Harness {
 public:
  using Harness::Harness;

  absl::Status Load(uint32_t arm) override {
    if (packages_.contains(arm)) return absl::OkStatus();
    std::map<std::string, Package>& packages = packages_[arm];
    int line_number = 0;
    const std::string lines = ReadFile(products(arm) / "packages").value_or("");
    for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
      const std::vector<std::string> fields = absl::StrSplit(line, '\t');
      ++line_number;
      if (fields.size() < 3) continue;
      packages[FromRoot(arm, fields[1])] = {
          products(arm) / absl::StrCat(line_number, ".test"),
          {fields.begin() + 2, fields.end()}};
    }
    return absl::OkStatus();
  }

  // The sources give the names, since a binary that fails to start gives none.
  absl::StatusOr<Found> List(const TestChoice& choice, uint32_t arm) override {
    static const RE2 kFunction(
        R"((?m)^func\s+((?:Test|Example|Fuzz)(?:[^\p{Ll}\s(\[][\pL\pN_]*)?)\s*\(([^)]*)\))");
    Found found;
    if (packages_.at(arm).empty()) found.lack = Lacks(arm, "go.mod");
    for (const auto& [folder, package] : packages_.at(arm)) {
      for (const std::string& base_name : package.files) {
        const std::string file = (Path(folder) / base_name).lexically_normal();
        const std::string source =
            ReadFile(stage(arm).built_tree() / file).value_or("");
        re2::StringPiece rest(source);
        std::string name;
        std::string parameter;
        while (RE2::FindAndConsume(&rest, kFunction, &name, &parameter)) {
          pb::Test test = NewTest(absl::StrCat(folder, "::", name), file, name);
          test.set_suite(number());
          if (!absl::EndsWith(parameter, "M") &&
              (choice.Has(test) ||
               choice.MayHaveUnder(test.name(), number()))) {
            RETURN_IF_ERROR(Discover(test, choice, arm, found));
          }
        }
      }
    }
    return found;
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm,
                              const Round& round) override {
    if (!packages_.at(arm).contains(std::string(FileOf(test.name()))))
      return NotFound(test);
    ASSIGN_OR_RETURN(const Ended ended, Start(test, arm, round, false));
    const std::string& output = ended.completion.output.text;
    const GoOutcomes outcomes = ReadGoOutcomes(ended.lines);
    // A subtest never begins if a test above it is skipped or fails.
    std::string name = test.handle();
    while (!name.empty() && !outcomes.contains(name))
      name = std::string(FolderOf(name));
    std::optional<Case> word;
    if (name.empty()) {
      if (ended.Clean() && !HadNoSuchTest(ended) &&
          !absl::StrContains(output, "=== RUN")) {
        word = NewCase(Case::SKIPPED, "TestMain ran no tests");
      } else if (const std::string reason = GoReason(output);
                 !ended.Clean() && !reason.empty()) {
        word = NewCase(Case::FAILED, reason);
      }
    } else if (outcomes.at(name) != Case::PASSED) {
      word = NewCase(outcomes.at(name), GoReason(output));
    } else if (name == test.handle()) {
      word = NewCase(Case::PASSED, "");
    }
    const bool began =
        name == test.handle() ||
        absl::StrContains(output, "=== RUN   " + test.handle() + "\n");
    pb::Run run = Conclude(ended, arm, word, began);
    if (!began) run.clear_wall_seconds();
    return run;
  }

 private:
  struct Package {
    Path binary;
    std::vector<std::string> files;
  };

  absl::StatusOr<Ended> Start(const pb::Test& test, uint32_t arm,
                              const Round& round, bool listing) {
    const std::string folder(FileOf(test.name()));
    Launch launch = NewLaunch(arm, round);
    launch.directory = stage(arm).root();
    if (folder != ".") launch.directory /= folder;
    launch.arguments = SuiteWords(suite(), "test_args");
    const std::string pattern = absl::StrJoin(
        absl::StrSplit(test.handle(), '/'), "/",
        [](std::string* out, absl::string_view level) {
          absl::StrAppend(out, "^", RE2::QuoteMeta(std::string(level)), "$");
        });
    launch.arguments.insert(launch.arguments.begin(),
                            {packages_.at(arm).at(folder).binary, "-test.v",
                             "-test.paniconexit0", "-test.run=" + pattern});
    ASSIGN_OR_RETURN(Ended ended, Execute(std::move(launch), arm,
                                          {timeout(), "--- ", listing}));
    if (listing) RETURN_IF_ERROR(stage(arm).Reset().status());
    return ended;
  }

  // Subtests show only when their test runs.
  absl::Status Discover(const pb::Test& test, const TestChoice& choice,
                        uint32_t arm, Found& found) {
    ASSIGN_OR_RETURN(const Ended ended, Start(test, arm, {}, true));
    const GoOutcomes outcomes = ReadGoOutcomes(ended.lines);
    // An example with no output to check, or text that only looks like a test.
    if (outcomes.empty() && HadNoSuchTest(ended)) return absl::OkStatus();
    found.tests.push_back(test);
    if (!outcomes.contains(test.handle())) found.unlisted.push_back(test);
    for (const auto& [name, outcome] : outcomes) {
      if (!IsWithin(name, test.handle())) continue;
      pb::Test subtest = NewTest(absl::StrCat(FileOf(test.name()), "::", name),
                                 test.file(), name);
      subtest.set_suite(number());
      if (outcome != Case::PASSED && StoppedEarly(name, outcomes, ended))
        found.unlisted.push_back(subtest);
      if (name == test.handle()) continue;
      if (choice.Has(subtest)) {
        ASSIGN_OR_RETURN(const bool usable, RunsAlone(subtest, outcome, arm));
        if (!usable) found.unusable.insert(subtest.name());
      }
      found.tests.push_back(std::move(subtest));
    }
    return absl::OkStatus();
  }

  // Of a test that did not pass: unless its subtests' failures account for it.
  static bool StoppedEarly(const std::string& name, const GoOutcomes& outcomes,
                           const Ended& ended) {
    const std::optional<Exit>& exit = ended.completion.exit;
    return !exit || ExitStatus(exit->wait_status) > 1 ||
           std::none_of(outcomes.lower_bound(name + "/"),
                        outcomes.lower_bound(name + "0"), [](const auto& it) {
                          return it.second == Case::FAILED;
                        });
  }

  // A subtest whose name changes, or that needs its siblings, is left to the
  // test above it.
  absl::StatusOr<bool> RunsAlone(const pb::Test& test, Case::Outcome in_company,
                                 uint32_t arm) {
    for (int tries = 0; tries < kTriesAlone; ++tries) {
      ASSIGN_OR_RETURN(const Ended ended, Start(test, arm, {}, true));
      const bool ran = ReadGoOutcomes(ended.lines).contains(test.handle());
      if (ran && (ended.Clean() || in_company != Case::PASSED)) return true;
      if (ended.Clean() || !ended.completion.exit) break;
    }
    return false;
  }

  // By arm and folder.
  std::map<uint32_t, std::map<std::string, Package>> packages_;
};

}  // namespace

std::unique_ptr<Harness> MakeGoHarness(Workspace& workspace, uint32_t suite) {
  return std::make_unique<GoHarness>(workspace, suite);
}

}  // namespace reprise
