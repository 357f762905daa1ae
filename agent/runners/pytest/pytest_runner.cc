#include "agent/runners/pytest/pytest_runner.h"

#include <sys/wait.h>

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "agent/runners/pytest/libraries.h"
#include "agent/runners/pytest/lister.h"
#include "agent/runners/pytest/sessions.h"
#include "common/base/filters.h"
#include "common/base/limits.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

using Request = pb::PytestRequest;
using Step = Libraries::Step;

// How often a test is tried again, to see whether moved imports changed it.
constexpr int kTriesWithMovedImports = 4;

class PytestRunner : public Runner {
 public:
  PytestRunner(Workspace& workspace, std::shared_ptr<const Filters> filters)
      : workspace_(workspace),
        sessions_(workspace),
        filters_(std::move(filters)) {}

  bool NeedsPython() const override { return true; }

  absl::StatusOr<pb::Listing> List(std::span<const std::string> selectors,
                                   Arms arms) override {
    BeginRound({.seed = DeriveSeed(workspace_.execution().seed(), "list")},
               arms);
    ASSIGN_OR_RETURN(pb::Listing listing,
                     ListPytest(workspace_, sessions_, selectors, arms));
    RETURN_IF_ERROR(EndRound());
    return listing;
  }

  void BeginRound(const Round& round, Arms arms) override {
    fresh_ = round.fresh;
    seed_ = round.seed;
    arms_.assign_range(arms);
    collected_.clear();
    sessions_.BeginRound(round.seed, arms);
    tests_ = round.tests;
    by_file_.clear();
    for (const pb::Test* test : tests_) by_file_[test->file()].push_back(test);
    // What an import prints would show only in the first round.
    moves_imports_ = !fresh_ && !workspace_.execution().with_output() &&
                     sessions_.interpreters().alike();
    Replan();
  }

  absl::StatusOr<std::string> Approach(const pb::Test& test,
                                       Arms arms) override {
    if (fresh_) return "";
    for (const uint32_t arm : arms) {
      if (hazards_.contains(test.file())) break;
      RETURN_IF_ERROR(Collect(test.file(), arm));
    }
    const auto hazard = hazards_.find(test.file());
    if (hazard == hazards_.end()) return "";
    // Both arms change over, so that their times stay comparable.
    for (const uint32_t arm : arms_) RETURN_IF_ERROR(sessions_.Close(arm));
    return hazard->second;
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm) override {
    ASSIGN_OR_RETURN(pb::Run run, RunOnce(test, arm));
    const pb::Run::Outcome usual =
        outcomes_.try_emplace({test.name(), arm}, run.outcome()).first->second;
    if (run.outcome() == usual && usual != pb::Run::FAILED) return run;
    libraries_.Exclude(test.file());
    if (!plan_.reordered.contains(test.file())) return run;

    // Moved imports change an outcome under every seed, and chance does not.
    bool by_chance = false;
    for (int tries = 0; !by_chance && tries < kTriesWithMovedImports; ++tries) {
      RETURN_IF_ERROR(Restart(DeriveSeed(seed_, absl::StrCat("try ", tries))));
      ASSIGN_OR_RETURN(const pb::Run again, RunOnce(test, arm));
      by_chance = again.outcome() == usual;
    }
    RETURN_IF_ERROR(Restart(seed_));
    Replan();
    if (by_chance) return run;
    hazards_[test.file()] = ValidUtf8(absl::StrCat(
        "a run went differently with its libraries imported ahead (",
        workspace_.context().Redact(run.output().summary()),
        "), and was made again"));
    return RunOnce(test, arm);
  }

  void Conclude(const pb::Test& test, pb::Result& result) override {
    for (pb::Run& run : *result.mutable_runs()) {
      if (moves_imports_ && run.mode() == pb::Run::FORKED &&
          run.outcome() == pb::Run::PASSED)
        libraries_.Discount(test, run);
    }
  }

  absl::StatusOr<std::vector<pb::Run>> RunTogether(
      std::span<const pb::Test> tests, uint32_t arm) override {
    Interpreters& interpreters = sessions_.interpreters();
    std::vector<pb::Run> runs;
    // After a crash or a timeout, a new process takes up the rest.
    while (runs.size() < tests.size()) {
      ASSIGN_OR_RETURN(
          Answer answer,
          interpreters.AskFresh(
              arm, SequenceRequest(tests.subspan(runs.size()), arm)));
      if (!answer.ready())
        runs.resize(tests.size(), ToRun(answer, pb::Run::SHARED, arm));
      for (const size_t first = runs.size();
           answer.ready() && runs.size() < tests.size();) {
        ASSIGN_OR_RETURN(answer, interpreters.Continue(arm));
        pb::Run run = ToRun(answer, pb::Run::SHARED, arm);
        if (runs.size() > first)
          run.add_preceded_by(tests[runs.size() - 1].name());
        runs.push_back(std::move(run));
      }
      interpreters.Kill();
    }
    return runs;
  }

  absl::Status EndRound() override {
    for (const uint32_t arm : arms_) RETURN_IF_ERROR(sessions_.Close(arm));
    sessions_.interpreters().Kill();
    return absl::OkStatus();
  }

 private:
  struct File {
    std::string path;
    // What each of its tests comes to, if it cannot be collected.
    std::optional<Answer> failure;
  };

  absl::StatusOr<pb::Run> RunOnce(const pb::Test& test, uint32_t arm) {
    Interpreters& interpreters = sessions_.interpreters();
    // The other arm's run may have taken the processes down.
    RETURN_IF_ERROR(Approach(test, {&arm, 1}).status());
    pb::Run::Mode mode = pb::Run::FRESH;
    if (!fresh_)
      mode = hazards_.contains(test.file()) ? pb::Run::OWN_IMPORT
                                            : pb::Run::FORKED;

    Request request = sessions_.NewRequest(Request::RUN, arm, test.name());
    *request.mutable_test() = test;
    if (mode != pb::Run::FORKED) {
      sessions_.AddCommandLine(arm, test.name(), request);
    } else if (const std::optional<Answer>& failure =
                   collected_.at(arm).failure) {
      return ToRun(*failure, mode, arm);
    } else {
      request.set_last(NeedsNoFork(test));
    }
    ASSIGN_OR_RETURN(const Answer answer,
                     fresh_ ? interpreters.AskFresh(arm, request)
                            : interpreters.Ask(arm, request));
    interpreters.KillStrays();
    if (mode == pb::Run::FORKED) Note(Step::kTest, test.name(), arm, answer);
    return ToRun(answer, mode, arm);
  }

  // The last test of a file can use up the process that collected it. But one
  // that a fork makes fail must fail always, to be found out; and the arms'
  // times compare only if both fork or neither does.
  bool NeedsNoFork(const pb::Test& test) {
    const std::vector<const pb::Test*>& tests = by_file_[test.file()];
    return !tests.empty() && tests.back() == &test &&
           std::ranges::all_of(test.arms(), [&](uint32_t arm) {
             const auto first = outcomes_.find({test.name(), arm});
             return first != outcomes_.end() &&
                    first->second == pb::Run::PASSED;
           });
  }

  void Note(Step step, const std::string& subject, uint32_t arm,
            const std::optional<Answer>& answer) {
    if (moves_imports_ && answer && answer->reply &&
        (step == Step::kTest || answer->ready()))
      libraries_.Note(step, subject, arm, *answer->reply);
  }

  void Replan() {
    plan_ = moves_imports_ ? libraries_.PlanFor(tests_) : Libraries::Plan();
    sessions_.interpreters().SetPreload(plan_.interpreter);
  }

  // Ends all processes, and goes on with the round under `seed`.
  absl::Status Restart(uint32_t seed) {
    RETURN_IF_ERROR(EndRound());
    for (const uint32_t arm : arms_)
      RETURN_IF_ERROR(workspace_.stage(arm).Reset().status());
    collected_.clear();
    sessions_.BeginRound(seed, arms_);
    return absl::OkStatus();
  }

  Request SequenceRequest(std::span<const pb::Test> tests, uint32_t arm) const {
    Request request =
        sessions_.NewRequest(Request::SEQUENCE, arm, tests.back().name());
    sessions_.AddCommandLine(arm, "", request);
    std::set<std::string> files;
    for (const pb::Test& test : tests) {
      *request.add_sequence() = test;
      request.add_seeds(
          sessions_.NewRequest(Request::RUN, arm, test.name()).seed());
      files.insert(test.file());
    }
    for (const std::string& file : files)
      sessions_.AddSelector(arm, file, request);
    return request;
  }

  // Leaves `file` collected in `arm`, or records a failure or a hazard.
  absl::Status Collect(const std::string& file, uint32_t arm) {
    Interpreters& interpreters = sessions_.interpreters();
    File& state = collected_[arm];
    if (state.path == file && (state.failure || interpreters.depth(arm) == 2)) {
      return absl::OkStatus();
    }
    state = {file};
    const std::string folder(FolderOf(file));
    ASSIGN_OR_RETURN(std::optional<Answer> answer,
                     sessions_.Open(arm, file, plan_.sessions[folder]));
    std::string hazard;
    if (answer) {
      ASSIGN_OR_RETURN(hazard, sessions_.Inspect(arm, *answer));
    }
    Note(Step::kSession, folder, arm, answer);
    if (hazard.empty() &&
        (!answer || (answer->ready() && !answer->spoiled()))) {
      Request request = sessions_.NewRequest(Request::COLLECT, arm, file);
      for (const pb::Test* test : by_file_[file])
        *request.add_sequence() = *test;
      plan_.files[file].AddTo(request);
      ASSIGN_OR_RETURN(answer, interpreters.Ask(arm, request));
      ASSIGN_OR_RETURN(hazard, sessions_.Inspect(arm, *answer));
      Note(Step::kFile, file, arm, answer);
    }
    if (!hazard.empty() ||
        (answer && (!answer->ready() || answer->spoiled()))) {
      libraries_.Exclude(file);
      if (plan_.reordered.contains(file)) {
        RETURN_IF_ERROR(Restart(seed_));
        Replan();
        return Collect(file, arm);
      }
    }
    if (!hazard.empty()) {
      hazards_[file] = hazard;
    } else if (answer && !answer->ready()) {
      state.failure = answer;
    }
    return absl::OkStatus();
  }

  pb::Run ToRun(const Answer& answer, pb::Run::Mode mode, uint32_t arm) const {
    const pb::PytestReply reply = answer.reply.value_or(pb::PytestReply());
    pb::Run run;
    run.set_mode(mode);
    run.set_outcome(reply.outcome());
    run.set_wall_seconds(reply.wall_seconds());
    run.set_cpu_seconds(reply.cpu_seconds());
    run.set_import_wall_seconds(reply.import_wall_seconds());
    run.set_import_cpu_seconds(reply.import_cpu_seconds());
    run.set_retries(reply.retries());
    run.set_peak_memory_bytes(answer.peak_memory_bytes);
    const auto normalise = [&](const std::string& text) {
      return Normaliser(workspace_.stage(arm).substitutions()).Feed(text, true);
    };
    pb::Output& output = *run.mutable_output();
    output.set_summary(normalise(reply.summary()));

    const bool crashed = answer.wait_status && WIFSIGNALED(*answer.wait_status);
    const double timeout = workspace_.execution().timeout_seconds();
    if (reply.wall_seconds() > timeout) {
      FailByEnding(std::nullopt, timeout, run);
    } else if (crashed || reply.outcome() == pb::Run::NO_OUTCOME) {
      FailByEnding(answer.wait_status, timeout, run);
      if (!crashed && !run.timed_out())
        *output.mutable_summary() += " before the test had a result";
    }
    const std::string printed = filters_->Apply(normalise(reply.printed()));
    std::string text = printed;
    if (run.outcome() == pb::Run::FAILED)
      text = reply.text().empty() ? answer.output : normalise(reply.text());
    output.set_text(Abridge(text, kMaxKeptOutputBytes - 1'000));
    // Failures that give the same reason are of one kind, whatever else their
    // reports say.
    run.set_fingerprint(DigestPrefix(Sha256Of(absl::StrCat(
        run.outcome(), filters_->Apply(output.summary()), printed))));
    return run;
  }

  Workspace& workspace_;
  Sessions sessions_;
  std::shared_ptr<const Filters> filters_;
  bool fresh_ = false;
  uint32_t seed_ = 1;
  std::vector<uint32_t> arms_;
  std::vector<const pb::Test*> tests_;
  std::map<std::string, std::vector<const pb::Test*>> by_file_;
  std::map<uint32_t, File> collected_;
  bool moves_imports_ = false;
  Libraries libraries_;
  Libraries::Plan plan_;
  // The first of each test in each arm.
  std::map<std::pair<std::string, uint32_t>, pb::Run::Outcome> outcomes_;
  // Why a file's tests must each import it themselves. Kept for the sweep.
  std::map<std::string, std::string> hazards_;
};

}  // namespace

std::unique_ptr<Runner> MakePytestRunner(Workspace& workspace) {
  const auto& patterns = workspace.execution().filters();
  // The coordinator has checked them.
  return std::make_unique<PytestRunner>(
      workspace, Filters::Compile({patterns.begin(), patterns.end()}).value());
}

}  // namespace reprise
