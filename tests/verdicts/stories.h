#pragma once

#include <initializer_list>
#include <vector>

#include "coordinator/verdicts/judge.h"

// Words for writing down a series: Rounds({{5, Pass(), Fail()}}) is five rounds
// in which base passes and head fails.

namespace reprise {

inline Sample Pass(float seconds = 0.02F) {
  return {.outcome = Outcome::kPass, .wall = seconds, .cpu = seconds};
}
inline Sample Wait(float seconds) {
  return {.outcome = Outcome::kPass, .wall = seconds};
}
inline Sample Retried() {
  Sample run = Pass();
  run.retried = true;
  return run;
}
inline Sample Fail(float seconds = 0.02F) {
  return {.outcome = Outcome::kFail, .wall = seconds};
}
inline Sample Skip() { return {.outcome = Outcome::kSkip}; }
inline Sample Absent() { return {}; }

struct Stretch {
  int rounds;
  Sample base;
  Sample head;
  uint32_t agent = 0;
};

// The stretches one after another, all of that `times` over.
inline std::vector<Pair> Rounds(std::initializer_list<Stretch> stretches,
                                int times = 1) {
  std::vector<Pair> rounds;
  for (int i = 0; i < times; ++i) {
    for (const auto& [count, base, head, agent] : stretches) {
      rounds.insert(rounds.end(), count, {base, head, agent});
    }
  }
  return rounds;
}

// The only test of an adaptive sweep.
inline Judgement Adaptive(Series rounds, const Rules& rules = {}) {
  const Subject subject = {rounds};
  return Judge({&subject, 1}, rules)[0];
}

// The only test of a finished sweep with --runs.
inline Judgement Fixed(Series rounds) {
  return Adaptive(rounds, {.runs = static_cast<int>(rounds.size())});
}

}  // namespace reprise
