#include <fnmatch.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "agent/runners/suite/cases.h"
#include "agent/runners/suite/harnesses.h"
#include "agent/workspace/change_watch.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

using Case = pb::TestCase;

// The timeout is for one run, and the listing runs all tests.
constexpr double kListingTimeouts = 10;
// A command that only sometimes dies without a report is flaky, not unbuilt.
constexpr int kListingTries = 5;

Case HandleOf(const pb::Test& test) {
  Case handle;
  handle.ParseFromString(test.handle());
  return handle;
}

// A test is "CLASS::name" under the suite's folder. Its handle is a TestCase
// with the report's own spelling, and the tick of the report's clock.
class JunitHarness : public Harness {
 public:
  using Harness::Harness;

  absl::StatusOr<Found> List(const TestChoice& /*choice*/,
                             uint32_t arm) override {
    std::vector<pb::TestCases> reports;
    std::string failure;
    bool cut_short = false;
    double tick = 1;
    for (int tries = 0; tries < kListingTries && reports.size() < 2; ++tries) {
      pb::TestCases report;
      ASSIGN_OR_RETURN(const Outcome outcome,
                       Start(nullptr, arm, {}, /*listing=*/true, report));
      RETURN_IF_ERROR(stage(arm).Reset().status());
      if (report.cases().empty()) {
        failure = absl::StrCat(
            "`", ShellLine(Command()), "` wrote no JUnit XML with a test in it",
            outcome.unreadable, ", and ", outcome.ended.Log());
        if (outcome.ended.completion.exit) continue;
        break;
      }
      cut_short |= !outcome.unreadable.empty() ||
                   (!outcome.ended.Clean() && !Words(report).AnyFailed());
      for (const Case& test : report.cases()) {
        if (test.has_seconds()) tick = std::min(tick, test.tick_seconds());
      }
      reports.push_back(std::move(report));
    }
    if (reports.empty()) return Found{.failure = failure};
    Found found =
        TestsOf(reports.front(), reports.back(), [&](const Case& test) {
          Case handle;
          handle.set_group(Local(test.group()));
          handle.set_source_file(Local(test.source_file()));
          *handle.mutable_titles() = test.titles();
          handle.set_tick_seconds(tick);
          return handle.SerializeAsString();
        });
    if (cut_short) found.unlisted.emplace_back();
    return found;
  }

  // As start-up, the process is no test's cost, and rounds are leased whole.
  absl::Status Approach(const pb::Test& test, uint32_t arm,
                        const Round& round) override {
    return Shares(test, round) ? ProcessFor(test, arm, round).status()
                               : absl::OkStatus();
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm,
                              const Round& round) override {
    ASSIGN_OR_RETURN(Process* const process, ProcessFor(test, arm, round));
    process->used.insert(test.name());
    std::optional<Case> word = process->words.On(test.name());
    if (word && word->has_seconds()) {
      // Reports drop trailing zeros, so each time is read by the listing's
      // tick.
      word->set_tick_seconds(HandleOf(test).tick_seconds());
      // Another test's time is not this one's, unless they ran side by side.
      const double whole = process->ended.completion.wall_seconds;
      const double others = process->words.seconds() - word->seconds();
      word->set_seconds(TimeOf(*word, others < whole ? whole - others : whole));
      word->clear_tick_seconds();
    }
    return Conclude(process->ended, arm, word, !process->ended.Clean(),
                    process->words.AnyFailed());
  }

 private:
  struct Outcome {
    Ended ended;
    std::string unreadable;
  };
  struct Process {
    // Of the round that it serves; zero if it was for one run.
    uint32_t seed;
    Ended ended;
    Words words;
    std::set<std::string> used;
  };

  std::vector<std::string> Command() const {
    return {suite().arguments().begin(), suite().arguments().end()};
  }
  bool Selects() const { return suite().settings().contains("select"); }
  bool RunsAlone(const pb::Test& test) const {
    return Selects() && !HandleOf(test).titles().empty();
  }
  // A command that runs all tests gives the round's run of each.
  bool Shares(const pb::Test& test, const Round& round) const {
    return !RunsAlone(test) && !round.fresh && !test.has_trial();
  }

  absl::StatusOr<Process*> ProcessFor(const pb::Test& test, uint32_t arm,
                                      const Round& round) {
    const bool shares = Shares(test, round);
    if (const auto last = last_.find(arm);
        shares && last != last_.end() && last->second.seed == round.seed &&
        !last->second.used.contains(test.name())) {
      return &last->second;
    }
    const Case handle = HandleOf(test);
    pb::TestCases report;
    ASSIGN_OR_RETURN(Outcome outcome,
                     Start(RunsAlone(test) ? &handle : nullptr, arm, round,
                           /*listing=*/false, report));
    Process process{shares ? round.seed : 0, std::move(outcome.ended),
                    Words(report)};
    return &last_.insert_or_assign(arm, std::move(process)).first->second;
  }

  std::string Prefix() const {
    return suite().directory().empty() ? ""
                                       : ValidUtf8(suite().directory()) + "/";
  }
  std::string Local(const std::string& path) const {
    return std::string(absl::StripPrefix(path, Prefix()));
  }

  // XML files that were there before the run are no word on it.
  std::map<Path, uint64_t> ReportFiles(const Path& folder) const {
    std::vector<std::string> globs = SuiteWords(suite(), "reports");
    if (globs.empty()) globs = {"*.xml"};
    std::map<Path, uint64_t> files;
    for (const std::string& typed : globs) {
      const std::string glob =
          absl::StrReplaceAll(absl::StripPrefix(typed, "./"), {{"**/", "*"}});
      const Path top =
          Path(glob.substr(0, glob.find_first_of("*?["))).parent_path();
      for (const auto& [path, stamp] : Survey(folder / top).entries) {
        if (fnmatch(glob.c_str(), (top / path).c_str(), 0) == 0)
          files[folder / top / path] = stamp;
      }
    }
    return files;
  }

  absl::StatusOr<Outcome> Start(const Case* test, uint32_t arm,
                                const Round& round, bool listing,
                                pb::TestCases& report) {
    Launch launch = NewLaunch(arm, round);
    const Path folder = launch.directory;
    const Path named = NewReportPath(arm, ".xml");
    std::vector<std::pair<std::string, std::string>> values = {
        {"{report}", named}};
    std::vector<std::string> words = Command();
    if (test != nullptr) {
      std::ranges::copy(SuiteWords(suite(), "select"),
                        std::back_inserter(words));
      values.insert(values.end(), {{"{class}", test->group()},
                                   {"{name}", test->titles(0)},
                                   {"{file}", test->source_file()}});
    }
    bool is_named = false;
    for (const std::string& word : words) {
      is_named |= absl::StrContains(word, "{report}");
      launch.arguments.push_back(
          absl::StrReplaceAll(stage(arm).Relocate(word), values));
    }
    launch.program = FindProgram(launch.arguments.front(),
                                 launch.environment["PATH"], folder)
                         .value_or("");
    const auto before =
        is_named ? std::map<Path, uint64_t>() : ReportFiles(folder);
    const double seconds =
        timeout() * (listing && Selects() ? kListingTimeouts : 1);
    Outcome outcome;
    ASSIGN_OR_RETURN(outcome.ended,
                     Execute(std::move(launch), arm,
                             {.seconds = seconds, .listing = listing}));
    std::vector<Path> files;
    if (!is_named) {
      for (const auto& [file, stamp] : ReportFiles(folder)) {
        if (!before.contains(file) || before.at(file) != stamp)
          files.push_back(file);
      }
    } else if (IsFolder(named)) {
      for (const std::string& name : ListFolder(named)) {
        if (absl::EndsWith(name, ".xml")) files.push_back(named / name);
      }
    } else if (Exists(named)) {
      files.push_back(named);
    }
    for (const Path& file : files) {
      if (const absl::Status status = ReadJunit(file, report); !status.ok())
        outcome.unreadable = absl::StrCat(" (", file.filename().string(), ": ",
                                          status.message(), ")");
    }
    // Names must be the same in every tree.
    const Substitutions places = {{folder.string() + "/", ""},
                                  {stage(arm).root(), "<tree>"}};
    for (Case& one : *report.mutable_cases()) {
      one.set_group(Prefix() + absl::StrReplaceAll(one.group(), places));
      one.set_titles(0, absl::StrReplaceAll(one.titles(0), places));
      if (!one.source_file().empty())
        one.set_source_file(Prefix() +
                            absl::StrReplaceAll(one.source_file(), places));
    }
    return outcome;
  }

  std::map<uint32_t, Process> last_;  // By arm.
};

}  // namespace

std::unique_ptr<Harness> MakeJunitHarness(Workspace& workspace,
                                          uint32_t suite) {
  return std::make_unique<JunitHarness>(workspace, suite);
}

}  // namespace reprise
