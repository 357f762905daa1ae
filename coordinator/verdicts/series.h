#pragma once

#include <cstdint>
#include <span>

namespace reprise {

enum class Outcome : uint8_t {
  kAbsent,  // The arm lacks the test, or its tree does not build.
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

// One round of one test: two adjacent runs on one slot of one agent.
struct Pair {
  Sample base;
  Sample head;
  uint32_t agent = 0;  // Times are comparable only where this is equal.
};

// Rounds 0 to n-1 of one test, in round order and with no gaps, so that the
// order in which results arrived cannot bias a decision.
using Series = std::span<const Pair>;

}  // namespace reprise
