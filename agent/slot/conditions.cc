#include "agent/slot/conditions.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace reprise {

uint32_t RoundSeed(const pb::Execution& execution, uint32_t round) {
  return DeriveSeed(execution.seed(), absl::StrCat(round));
}

uint32_t TrialSeed(const pb::Execution& execution, const pb::Trial& trial,
                   uint32_t round) {
  return RoundSeed(execution, trial.random_seed() == pb::Trial::FIXED
                                  ? trial.random_round()
                                  : round);
}

Environment TrialVariables(const Stage& stage, const pb::Execution& execution,
                           const pb::Trial& trial, uint32_t round) {
  Environment variables(trial.environment().begin(), trial.environment().end());
  if (trial.hash_seed() == pb::Trial::USUAL &&
      trial.random_seed() == pb::Trial::USUAL)
    return variables;
  // Unlike the usual hash seed, this one also reaches the Pythons that a test
  // starts.
  if (!stage.environment().contains("PYTHONHASHSEED"))
    variables["PYTHONHASHSEED"] = absl::StrCat(RoundSeed(
        execution,
        trial.hash_seed() == pb::Trial::FIXED ? trial.hash_round() : round));
  variables["REPRISE_RANDOM_SEED"] =
      absl::StrCat(TrialSeed(execution, trial, round));
  return variables;
}

std::vector<std::jthread> Load(uint32_t threads) {
  std::vector<std::jthread> busy;
  while (busy.size() < threads) {
    busy.emplace_back([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
  }
  return busy;
}

absl::Status StartTwin(Runner& runner, Stage& stage, const pb::Test& test,
                       uint32_t arm, Round round) {
  const pid_t pid = fork();
  if (pid != 0)
    return pid > 0 ? absl::OkStatus() : SystemError("start a process");
  // With the same seeds, both would pick the same "random" port.
  round.seed = DeriveSeed(round.seed, "twin");
  stage.SetTrial({});
  runner.BeginRound(round, {&arm, 1});
  runner.Run(test, arm).IgnoreError();
  _exit(0);
}

}  // namespace reprise
