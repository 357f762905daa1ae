#include "coordinator/strategies/baseline_check.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/selector.h"

namespace reprise {

BaselineCheck::BaselineCheck(const pb::SweepSpec& spec)
    : against_(spec.gate().against()),
      selectors_(spec.selectors().begin(), spec.selectors().end()) {
  if (selectors_.empty() && !spec.execution().directory().empty())
    selectors_.push_back(spec.execution().directory());
}

std::string BaselineCheck::Expected(const std::string& test) const {
  if (!against_.groups().empty()) return against_.groups().begin()->first;
  const auto found = against_.test_groups().find(test);
  return found == against_.test_groups().end() ? "" : found->second;
}

bool BaselineCheck::Departs(const std::string& test,
                            const std::string& key) const {
  const std::string expected = Expected(test);
  return !expected.empty() && expected != key;
}

void BaselineCheck::NoteDeparture(const std::string& test,
                                  const std::string& key,
                                  const pb::Baseline& terms,
                                  pb::Row& row) const {
  row.add_notes(absl::StrCat("differs from the baseline: ", Expected(test),
                             " there, ", key, " here"));
  if (!against_.cmd().empty() && against_.cmd() != terms.cmd())
    row.add_notes("the baseline is of another command: " + against_.cmd());
  if (!std::ranges::equal(against_.filters(), terms.filters()) ||
      !std::ranges::equal(against_.outputs(), terms.outputs()) ||
      against_.with_output() != terms.with_output())
    row.add_notes("the baseline was made with other filters or outputs");
}

void BaselineCheck::AddLostTests(pb::Report& report) const {
  const Selection selection(selectors_);
  std::set<std::string> lost;
  for (const auto& [test, key] : against_.test_groups()) {
    if (selectors_.empty() || selection.Has(test)) lost.insert(test);
  }
  for (const pb::Row& row : report.tests()) lost.erase(row.test());
  for (const std::string& test : lost) {
    pb::Row& row = *report.add_tests();
    row.set_test(test);
    row.set_verdict(pb::Row::silenced);
    row.set_blocking(true);
    row.add_notes("the baseline has this test, and it is gone or deselected");
  }
}

}  // namespace reprise
