#pragma once

#include <limits>
#include <vector>

#include "review/scan/findings.h"

namespace reprise::scan {

inline constexpr size_t kUnpaired = std::numeric_limits<size_t>::max();

// For each finding, the index of its counterpart in the other tree.
struct Pairs {
  std::vector<size_t> of_base;
  std::vector<size_t> of_head;
};

// Tells which finding of head is one of base, moved or edited. Each has one
// counterpart at most, so a copy is new. The time is about linear.
Pairs Pair(const std::vector<Finding>& base, const std::vector<Finding>& head);

}  // namespace reprise::scan
