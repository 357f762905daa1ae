#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "coordinator/strategies/results.h"
#include "proto/cause.pb.h"

namespace reprise {

// Runs of one test that gave the same result.
struct Group {
  std::string key;
  uint32_t count = 0;
  uint32_t round = 0;  // Of `first`.
  Cell first;
  std::set<std::string> agents;
};

// Reads the shape of two or more groups, the largest first.
pb::Instability Diagnose(const Results& results, std::span<const Group> groups);

}  // namespace reprise
