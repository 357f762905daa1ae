#include "agent/slot/shard_executor.h"

#include <re2/re2.h>

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "agent/exec/turn.h"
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

// Stands in for the other slots while they are kept out, so that a race that
// needs load still shows.
std::vector<std::jthread> Load(const pb::SlotConfig& config) {
  std::vector<std::jthread> threads;
  for (uint32_t slot = 1; slot < config.slots(); ++slot) {
    threads.emplace_back([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
  }
  return threads;
}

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
  for (const pb::Test& test : shard.tests())
    arms.insert(test.arms().begin(), test.arms().end());
  for (int arm = 0; shard.tests().empty() && arm < execution.arms_size(); ++arm)
    arms.insert(arm);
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
    if (!log) continue;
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

absl::Status ShardExecutor::RunRounds(const pb::Shard& shard, Arms arms,
                                      const Emit& emit) {
  const bool alone = shard.purpose() == pb::ALONE;
  const auto load =
      alone ? Load(workspace_.context().config) : std::vector<std::jthread>();
  Instant mark = Clock::now();
  const Instant end = mark + FromSeconds(shard.budget_seconds());
  const auto lap = [&mark] {
    const Instant before = std::exchange(mark, Clock::now());
    return ToSeconds(mark - before);
  };
  sent_.clear();
  uint32_t position = 0;
  for (uint32_t number = shard.first_round();
       number < shard.end_round() && mark <= end; ++number) {
    const Round round{
        DeriveSeed(workspace_.execution().seed(), absl::StrCat(number)),
        alone || workspace_.execution().fresh()};
    runner_->BeginRound(round, arms);
    for (const pb::Test& test : shard.tests()) {
      if (mark > end) break;
      pb::LeaseEvent event;
      pb::Result& result = *event.mutable_result();
      const std::vector<uint32_t> order = OrderOfArms(test, number);
      ASSIGN_OR_RETURN(*result.mutable_fork_hazard(),
                       runner_->Approach(test, order));
      if (&test == &shard.tests(0)) result.set_start_up_seconds(lap());
      for (const uint32_t arm : order) {
        ASSIGN_OR_RETURN(*result.add_runs(), RunOnce(test, arm, round));
      }
      result.set_cost_seconds(lap());
      result.set_position(position++);
      RETURN_IF_ERROR(emit(std::move(event)));
    }
    RETURN_IF_ERROR(runner_->EndRound());
  }
  return absl::OkStatus();
}

absl::StatusOr<pb::Run> ShardExecutor::RunOnce(const pb::Test& test,
                                               uint32_t arm,
                                               const Round& round) {
  Stage& stage = workspace_.stage(arm);
  const Context& context = workspace_.context();
  const bool crowded = HasCompany(turn_);
  ASSIGN_OR_RETURN(pb::Run run, runner_->Run(test, arm));
  run.set_arm(arm);
  run.set_seed(round.seed);
  if (run.outcome() == pb::Run::FAILED) {
    RETURN_IF_ERROR(context.CheckBlame(run.exit_status(), run.output().text()));
    run.set_crowded(crowded || HasCompany(turn_));
    run.set_contention(LooksLikeContention(run, test.file().empty()));
  }
  pb::Output& output = *run.mutable_output();
  output.set_summary(ValidUtf8(context.Redact(output.summary())));
  if (sent_.insert(run.fingerprint()).second) {
    output.set_text(
        Abridge(context.Redact(output.text()), kMaxKeptOutputBytes - 16));
  } else {
    output.clear_text();
  }
  RETURN_IF_ERROR(stage.Reset().status());
  return run;
}

}  // namespace reprise
