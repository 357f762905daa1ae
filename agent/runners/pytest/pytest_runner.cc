#include "agent/runners/pytest/pytest_runner.h"

#include <sys/wait.h>

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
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
    arms_.assign(arms.begin(), arms.end());
    collected_.clear();
    sessions_.BeginRound(round.seed, arms);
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
    }
    ASSIGN_OR_RETURN(const Answer answer,
                     fresh_ ? interpreters.AskFresh(arm, request)
                            : interpreters.Ask(arm, request));
    interpreters.KillStrays();
    return ToRun(answer, mode, arm);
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
    ASSIGN_OR_RETURN(std::optional<Answer> answer, sessions_.Open(arm, file));
    std::string hazard;
    if (answer) {
      ASSIGN_OR_RETURN(hazard, sessions_.Inspect(arm, *answer));
    }
    if (hazard.empty() && (!answer || answer->ready())) {
      ASSIGN_OR_RETURN(
          answer, interpreters.Ask(
                      arm, sessions_.NewRequest(Request::COLLECT, arm, file)));
      ASSIGN_OR_RETURN(hazard, sessions_.Inspect(arm, *answer));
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
  std::vector<uint32_t> arms_;
  std::map<uint32_t, File> collected_;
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
