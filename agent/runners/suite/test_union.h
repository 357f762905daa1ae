#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/runners/suite/harness.h"

namespace reprise {

// The tests that one suite has in any arm, by name.
class TestUnion {
 public:
  void Add(uint32_t arm, Found found);

  // Adds those that `choice` has, each with the arms in which it is to run.
  void MoveTo(const TestChoice& choice, uint32_t suite, pb::Listing& listing);

 private:
  void Add(uint32_t arm, const pb::Test& test);
  // False if there is no test under `parent`.
  bool AddArmUnder(const std::string& parent, uint32_t arm);

  std::map<std::string, pb::Test> tests_;
  std::vector<std::pair<uint32_t, pb::Test>> unlisted_;
  std::set<std::string> unusable_;
};

}  // namespace reprise
