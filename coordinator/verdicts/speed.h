#pragma once

#include <optional>

#include "coordinator/verdicts/ratios.h"
#include "coordinator/verdicts/series.h"

namespace reprise {

// A shorter test is held to the threshold's share of this time.
inline constexpr double kFloorSeconds = 0.01;

// How far the claim that one arm is slower than the other has come.
enum class Claim {
  kRuledOut,
  kOpen,
  kLikely,  // Past the threshold, but not yet beyond chance.
  kShown,
};

struct Speed {
  std::optional<Ratios> ratios;  // Absent where time was not compared.
  bool cpu_bound = false;
  Claim slower = Claim::kRuledOut;
  Claim faster = Claim::kRuledOut;
  int rounds_to_show = 0;  // About how many more, where `slower` is kLikely.

  bool Settled() const {
    return slower == Claim::kShown || faster == Claim::kShown ||
           (slower == Claim::kRuledOut && faster == Claim::kRuledOut);
  }
};

// Compares the passing runs. `risk` bounds the chance that an unchanged test is
// ever shown to be slower, and likewise faster.
Speed CompareSpeed(Series rounds, double threshold, double risk);

// Whether `run` took at least twice as long as `other`, and 10 ms or more
// longer.
bool Twofold(const Sample& run, const Sample& other);

}  // namespace reprise
