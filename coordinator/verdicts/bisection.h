#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace reprise {

// Bayesian bisection. One commit is the culprit: it and its descendants show
// the symptom at one unknown rate, and all others at a lower one.

struct Suspect {
  std::vector<uint32_t> parents;  // Each is before it.
  uint32_t runs = 0;
  uint32_t bad = 0;  // Runs that showed the symptom.
  bool untestable = false;
};

struct Belief {
  uint32_t culprit = 0;
  // Commits that no run can tell from it.
  std::vector<uint32_t> also_possible;
  // That one of them is right.
  double confidence = 0;
  // Where runs would tell most, and how many to make there. Absent once nothing
  // would.
  std::optional<uint32_t> next;
  uint32_t runs = 0;
};

// The first commit is good and the last is bad. With `noisy`, good commits are
// expected to show the symptom at times, as with timings.
Belief Weigh(std::span<const Suspect> commits, bool noisy);

}  // namespace reprise
