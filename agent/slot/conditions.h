#pragma once

#include <thread>
#include <vector>

#include "agent/runners/runner.h"

namespace reprise {

// What a shard's purpose and a test's trial ask for around a run.

// The seed of one round of a sweep.
uint32_t RoundSeed(const pb::Execution& execution, uint32_t round);

// The seed that a trial's run of `round` has, and the variables that it gets.
uint32_t TrialSeed(const pb::Execution& execution, const pb::Trial& trial,
                   uint32_t round);
Environment TrialVariables(const Stage& stage, const pb::Execution& execution,
                           const pb::Trial& trial, uint32_t round);

// Threads that keep so many processors busy for as long as they exist.
std::vector<std::jthread> Load(uint32_t threads);

// Starts the same run in a copy of this slot, with other seeds. Its result is
// not read: it ends with the processes of the next run.
absl::Status StartTwin(Runner& runner, Stage& stage, const pb::Test& test,
                       uint32_t arm, Round round);

}  // namespace reprise
