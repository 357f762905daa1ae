#include "agent/runners/suite/test_union.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace reprise {
namespace {

void AddArm(uint32_t arm, pb::Test& test) {
  if (!std::ranges::contains(test.arms(), arm)) test.add_arms(arm);
}

}  // namespace

void TestUnion::Add(uint32_t arm, Found found) {
  for (const pb::Test& test : found.tests) Add(arm, test);
  for (pb::Test& test : found.unlisted)
    unlisted_.emplace_back(arm, std::move(test));
  unusable_.merge(found.unusable);
}

void TestUnion::MoveTo(const TestChoice& choice, uint32_t suite,
                       pb::Listing& listing) {
  for (const std::string& name : unusable_) tests_.erase(name);
  std::set<std::string> stand_ins;
  for (auto& [arm, parent] : unlisted_) {
    const std::string name = parent.name();
    if (AddArmUnder(name, arm) || name.empty() || unusable_.contains(name))
      continue;
    if (!tests_.contains(name)) stand_ins.insert(name);
    Add(arm, parent);
  }
  for (auto& [name, test] : tests_) {
    test.set_suite(suite);
    std::ranges::sort(*test.mutable_arms());
    if (choice.Has(test) ||
        (stand_ins.contains(name) && choice.MayHaveUnder(name, suite))) {
      *listing.add_tests() = std::move(test);
    }
  }
}

void TestUnion::Add(uint32_t arm, const pb::Test& test) {
  AddArm(arm, tests_.try_emplace(test.name(), test).first->second);
}

bool TestUnion::AddArmUnder(const std::string& parent, uint32_t arm) {
  bool any = false;
  for (auto it = tests_.lower_bound(parent);
       it != tests_.end() && absl::StartsWith(it->first, parent); ++it) {
    const absl::string_view rest =
        absl::string_view(it->first).substr(parent.size());
    if (!parent.empty() && !absl::StartsWith(rest, "::") &&
        !absl::StartsWith(rest, "/")) {
      continue;
    }
    AddArm(arm, it->second);
    any = true;
  }
  return any;
}

}  // namespace reprise
