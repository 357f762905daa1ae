#include "agent/slot/shard_executor.h"

#include <re2/re2.h>

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "agent/exec/turn.h"
#include "agent/slot/conditions.h"
#include "agent/workspace/scratch.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

bool LooksLikeContention(const pb::Run& run, bool by_text) {
  static const RE2 kPattern(
      "(?i)already in use|EADDRINUSE|file exists|already exists|is locked|"
      "resource temporarily unavailable|resource busy|already running|could "
      "not (acquire|lock)",
      RE2::Latin1);
  return RE2::PartialMatch(
      by_text ? run.output().text() : run.output().summary(), kPattern);
}

// While it lives, a slot in the foreground gives its terminal to what it
// starts.
class Foreground {
 public:
  explicit Foreground(Workspace& workspace)
      : supervisor_(workspace.supervisor()) {
    const pb::SlotConfig& config = workspace.context().config;
    if (config.foreground())
      supervisor_.foreground.emplace(config.wrapper().begin(),
                                     config.wrapper().end());
  }
  Foreground(const Foreground&) = delete;
  ~Foreground() { supervisor_.foreground.reset(); }

 private:
  Supervisor& supervisor_;
};

// Each arm goes first equally often.
std::vector<uint32_t> OrderOfArms(const pb::Test& test, uint32_t round) {
  std::vector<uint32_t> order(test.arms().begin(), test.arms().end());
  const uint64_t turn = uint64_t{round} + DeriveSeed(0, test.name());
  std::ranges::rotate(order,
                      order.begin() + static_cast<int>(turn % order.size()));
  return order;
}

std::set<uint32_t> ArmsOf(const pb::Shard& shard,
                          const pb::Execution& execution) {
  std::set<uint32_t> arms;
  for (const pb::Test& test : shard.tests()) arms.insert_range(test.arms());
  for (int arm = 0; shard.tests().empty() && arm < execution.arms_size();
       ++arm) {
    if (!execution.arms(arm).probe()) arms.insert(arm);
  }
  return arms;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ShardExecutor>> ShardExecutor::Make(
    Context context) {
  std::unique_ptr<ShardExecutor> executor(
      new ShardExecutor(std::move(context)));
  ASSIGN_OR_RETURN(executor->runner_, MakeRunner(executor->workspace_));
  return executor;
}

absl::Status ShardExecutor::WaitForTurn(const pb::Shard& shard) {
  const pb::SlotConfig& config = workspace_.context().config;
  Supervisor& supervisor = workspace_.supervisor();
  if (config.local()) {
    ASSIGN_OR_RETURN(core_,
                     TakePlace(supervisor, Path(config.data()) / "cores.lock",
                               std::max(config.slots(), AvailableCpus())));
  }
  const Path project =
      ScratchRootPath() / (KeyOf({workspace_.execution().project()}) + ".lock");
  ASSIGN_OR_RETURN(turn_, TakeTurn(supervisor, project, shard.exclusive()));
  return absl::OkStatus();
}

pb::LeaseEvent ShardExecutor::Started(Arms arms) {
  pb::LeaseEvent event;
  pb::LeaseEvent::Started& started = *event.mutable_started();
  if (std::exchange(described_, true)) return event;
  for (const uint32_t arm : arms) {
    const Stage& stage = workspace_.stage(arm);
    const std::optional<Interpreter>& python = stage.python();
    if (!python) continue;
    pb::Toolchain& toolchain = *started.add_toolchains();
    toolchain.set_arm(stage.arm().name());
    toolchain.set_python(python->version);
    toolchain.mutable_packages()->Assign(python->packages.begin(),
                                         python->packages.end());
  }
  return event;
}

absl::StatusOr<pb::Listing> ShardExecutor::Execute(const pb::Shard& shard,
                                                   const Emit& emit) {
  const pb::Execution& execution = workspace_.execution();
  const std::set<uint32_t> wanted = ArmsOf(shard, execution);
  RETURN_IF_ERROR(CheckDiskSpace(workspace_.context().config.data()));
  ASSIGN_OR_RETURN(const std::vector<uint32_t> arms,
                   workspace_.Prepare(wanted, runner_->NeedsPython()));
  pb::Listing listing;
  for (const uint32_t arm : wanted) {
    const Stage& stage = workspace_.stage(arm);
    const std::optional<std::string>& log = stage.build_failure();
    if (!log || stage.arm().probe()) continue;
    if (arms.empty() || !shard.tests().empty()) {
      return Problem(arms.empty() ? "no tree builds"
                                  : stage.arm().name() + " does not build",
                     *log, "mend it with --build, or `build` in reprise.toml",
                     absl::StatusCode::kFailedPrecondition);
    }
    (*listing.mutable_build_failures())[arm] = ValidUtf8(*log);
  }

  const absl::Cleanup give_way = [this] {
    turn_ = Fd();
    core_ = Fd();
  };
  RETURN_IF_ERROR(WaitForTurn(shard));
  RETURN_IF_ERROR(emit(Started(arms)));
  if (shard.tests().empty()) {
    const std::vector<std::string> selectors(shard.selectors().begin(),
                                             shard.selectors().end());
    ASSIGN_OR_RETURN(const pb::Listing found, runner_->List(selectors, arms));
    RETURN_IF_ERROR(workspace_.context().CheckBlame(0, ""));
    listing.MergeFrom(found);
  } else {
    RETURN_IF_ERROR(RunRounds(shard, arms, emit));
  }
  return listing;
}

double ShardExecutor::Lap() {
  const Instant before = std::exchange(mark_, Clock::now());
  return ToSeconds(mark_ - before);
}

absl::Status ShardExecutor::RunRounds(const pb::Shard& shard, Arms arms,
                                      const Emit& emit) {
  const pb::Execution& execution = workspace_.execution();
  const pb::Trial& trial = shard.tests(0).trial();
  const bool alone = shard.purpose() == pb::ALONE;
  // It stands in for the slots that are kept out, so that a race that needs
  // load still shows.
  const uint32_t stand_ins = alone ? context().config.slots() - 1 : 0;
  const auto load = Load(trial.load() ? 3 * AvailableCpus() : stand_ins);
  mark_ = Clock::now();
  const Instant end = mark_ + FromSeconds(shard.budget_seconds());
  sent_.clear();
  uint32_t position = 0;
  const Deliver deliver = [&](pb::Result result) -> absl::StatusOr<bool> {
    pb::LeaseEvent event;
    result.set_position(position++);
    *event.mutable_result() = std::move(result);
    RETURN_IF_ERROR(emit(std::move(event)));
    return mark_ <= end;
  };
  for (uint32_t number = shard.first_round();
       number < shard.end_round() && mark_ <= end; ++number) {
    const Round round{
        TrialSeed(execution, trial, number),
        alone || execution.fresh(),
        {shard.tests().pointer_begin(), shard.tests().pointer_end()}};
    if (!arms.empty()) runner_->BeginRound(round, arms);
    RETURN_IF_ERROR(execution.shuffle()
                        ? RunShuffled(shard, arms, number, round, deliver)
                        : RunRound(shard, number, round, deliver));
    if (!arms.empty()) RETURN_IF_ERROR(runner_->EndRound());
  }
  return absl::OkStatus();
}

absl::Status ShardExecutor::RunRound(const pb::Shard& shard, uint32_t number,
                                     const Round& round,
                                     const Deliver& deliver) {
  for (const pb::Test& test : shard.tests()) {
    pb::Result result;
    const std::vector<uint32_t> order = OrderOfArms(test, number);
    std::vector<uint32_t> built = order;
    std::erase_if(built, [&](uint32_t arm) {
      return workspace_.stage(arm).build_failure().has_value();
    });
    if (!built.empty()) {
      ASSIGN_OR_RETURN(*result.mutable_fork_hazard(),
                       runner_->Approach(test, built));
    }
    if (&test == &shard.tests(0)) result.set_start_up_seconds(Lap());
    for (const uint32_t arm : order) {
      ASSIGN_OR_RETURN(*result.add_runs(),
                       RunOnce(shard, test, arm, number, round));
    }
    runner_->Conclude(test, result);
    result.set_cost_seconds(Lap());
    ASSIGN_OR_RETURN(const bool more, deliver(std::move(result)));
    if (!more) break;
  }
  return absl::OkStatus();
}

// All of the sweep's tests run, whichever of them the shard wants results of.
absl::Status ShardExecutor::RunShuffled(const pb::Shard& shard, Arms arms,
                                        uint32_t number, const Round& round,
                                        const Deliver& deliver) {
  std::map<std::pair<uint32_t, std::string>, const pb::Test*> order;
  for (const auto& [place, test] : shard.companions())
    order[{DeriveSeed(round.seed, test.name()), test.name()}] = &test;
  absl::flat_hash_map<std::string, pb::Result> results;
  for (size_t turn = 0; turn < arms.size(); ++turn) {
    const uint32_t arm = arms[(turn + number) % arms.size()];
    std::vector<pb::Test> tests;
    for (const auto& [key, test] : order) {
      if (std::ranges::contains(test->arms(), arm)) tests.push_back(*test);
    }
    ASSIGN_OR_RETURN(std::vector<pb::Run> runs, RunTogether(tests, arm));
    for (size_t i = 0; i < tests.size(); ++i) {
      runs[i].set_arm(arm);
      runs[i].set_seed(round.seed);
      *results[tests[i].name()].add_runs() = std::move(runs[i]);
    }
    RETURN_IF_ERROR(workspace_.stage(arm).Reset().status());
  }
  const double cost = Lap() / shard.tests_size();
  for (const pb::Test& test : shard.tests()) {
    pb::Result& result = results[test.name()];
    // A round is long enough for any other slot to have been there.
    for (pb::Run& run : *result.mutable_runs())
      RETURN_IF_ERROR(Complete(
          test, !shard.exclusive() && context().config.slots() > 1, run));
    result.set_cost_seconds(cost);
    RETURN_IF_ERROR(deliver(std::move(result)).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<pb::Run>> ShardExecutor::RunTogether(
    std::span<const pb::Test> tests, uint32_t arm) {
  const Foreground foreground(workspace_);
  return runner_->RunTogether(tests, arm);
}

absl::StatusOr<pb::Run> ShardExecutor::RunOnce(const pb::Shard& shard,
                                               const pb::Test& test,
                                               uint32_t arm, uint32_t number,
                                               const Round& round) {
  Stage& stage = workspace_.stage(arm);
  pb::Run run;
  const absl::Cleanup plain = [&stage] { stage.SetTrial({}); };
  const bool crowded = HasCompany(turn_);
  if (stage.build_failure()) {
    run.set_outcome(pb::Run::FAILED);
    run.set_arm(arm);
    run.mutable_output()->set_summary("the tree does not build");
    return run;
  }
  stage.SetTrial(
      TrialVariables(stage, workspace_.execution(), test.trial(), number));
  if (test.trial().twin()) {
    RETURN_IF_ERROR(StartTwin(*runner_, stage, test, arm, round));
    // Of two that compete, only the later may fail.
    RETURN_IF_ERROR(workspace_.supervisor().Sleep(0.004 * (number % 5)));
  }
  if (test.trial().after().empty()) {
    const Foreground foreground(workspace_);
    ASSIGN_OR_RETURN(run, runner_->Run(test, arm));
    // A runner that reads its process's output has seen none.
    const auto& suites = workspace_.execution().suites();
    if (context().config.foreground() &&
        (suites.empty() ? !runner_->NeedsPython()
                        : suites.at(static_cast<int>(test.suite())).runner() !=
                              "pytest")) {
      const int status = workspace_.supervisor().last_exit_status();
      run.set_outcome(status == 0 ? pb::Run::PASSED : pb::Run::FAILED);
      run.mutable_output()->set_summary(absl::StrCat("exit status ", status));
    }
  } else {
    std::vector<pb::Test> tests;
    for (const uint32_t before : test.trial().after())
      tests.push_back(shard.companions().at(before));
    tests.push_back(test);
    ASSIGN_OR_RETURN(std::vector<pb::Run> runs, RunTogether(tests, arm));
    run = std::move(runs.back());
  }
  if (test.trial().twin()) Supervisor::KillAll();
  run.set_arm(arm);
  run.set_seed(round.seed);
  RETURN_IF_ERROR(Complete(test, crowded, run));
  RETURN_IF_ERROR(stage.Reset().status());
  return run;
}

absl::Status ShardExecutor::Complete(const pb::Test& test, bool crowded,
                                     pb::Run& run) {
  if (run.outcome() == pb::Run::FAILED) {
    RETURN_IF_ERROR(
        context().CheckBlame(run.exit_status(), run.output().text()));
    run.set_crowded(crowded || HasCompany(turn_));
    run.set_contention(LooksLikeContention(run, test.file().empty()));
  }
  pb::Output& output = *run.mutable_output();
  output.set_summary(ValidUtf8(context().Redact(output.summary())));
  if (sent_.insert(run.fingerprint()).second) {
    output.set_text(
        Abridge(context().Redact(output.text()), kMaxKeptOutputBytes - 16));
  } else {
    output.clear_text();
  }
  return absl::OkStatus();
}

}  // namespace reprise
