#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace reprise {

enum class Outcome : uint8_t {
  // The arm lacks the test, or is a base that does not build. A head that does
  // not build is kFail: as kAbsent its tests would be judged to be removed.
  kAbsent,
  kPass,
  kFail,
  kSkip,
};

// One run, reduced to what a verdict needs.
struct Sample {
  Outcome outcome = Outcome::kAbsent;
  bool retried = false;  // A plugin ran the test again before it passed.
  float wall = 0;        // Seconds.
  float cpu = 0;         // Seconds.
};

inline bool Passed(const Sample& run) { return run.outcome == Outcome::kPass; }
inline bool Failed(const Sample& run) { return run.outcome == Outcome::kFail; }
inline bool Ran(const Sample& run) { return Passed(run) || Failed(run); }

// The wall time, made positive and finite so that any two can be divided.
inline double Seconds(const Sample& run) {
  return run.wall > 1e-6 ? std::min<double>(run.wall, 1e9) : 1e-6;
}

// One round of one test: two adjacent runs on one slot of one agent.
struct Pair {
  Sample base;
  Sample head;
  uint32_t agent = 0;  // Times are comparable only where this is equal.
};

inline bool BothPassed(const Pair& pair) {
  return Passed(pair.base) && Passed(pair.head);
}

// Rounds 0 to n-1 of one test, in round order and with no gaps, so that the
// order in which results arrived cannot bias a decision.
using Series = std::span<const Pair>;

}  // namespace reprise
