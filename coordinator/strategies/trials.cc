#include "coordinator/strategies/trials.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/test_choice.h"
#include "common/base/text.h"

namespace reprise {

Trials::Runs Trials::Ask(uint32_t test, const std::vector<uint32_t>& arms,
                         const pb::Trial& trial, uint32_t rounds) {
  Runs runs;
  if (const auto place = results_.FindTrial(trial.label())) {
    const Rounds& made = results_.rounds(*place, pb::MEASURE);
    for (const uint32_t round : made.Present(/*gapless=*/true, rounds))
      runs.cells.push_back(made.at(round, arms.back()));
  }
  runs.complete = runs.cells.size() == rounds;
  if (runs.complete) return runs;
  pb::Test variant = results_.test(test);
  variant.mutable_arms()->Assign(arms.begin(), arms.end());
  *variant.mutable_trial() = trial;
  wants_.push_back({.rounds = rounds, .trial = std::move(variant)});
  return runs;
}

absl::StatusOr<uint32_t> OnlyTest(const pb::SweepSpec& spec,
                                  const Results& results) {
  const std::string selector =
      spec.selectors().empty() ? "" : spec.selectors(0);
  const TestChoice choice(spec.execution(), std::vector{selector});
  std::vector<uint32_t> named;
  for (uint32_t test = 0; test < results.tests(); ++test) {
    const std::string& name = results.test(test).name();
    if (name == selector) return test;
    if (choice.Has(results.test(test))) named.push_back(test);
  }
  // A runner's pattern that is a whole name also finds those that go on from
  // it.
  const auto is_longer = [&](uint32_t test) {
    return !absl::EndsWith(results.test(test).name(), selector);
  };
  if (!std::ranges::all_of(named, is_longer)) std::erase_if(named, is_longer);
  if (named.size() == 1) return named.front();
  if (named.empty())
    return Problem("no test matches " + selector, "",
                   "give the id of one test");
  return Problem(absl::StrCat("this takes one test, and ", selector, " names ",
                              named.size()),
                 "",
                 "give the id of one, such as " +
                     ShellLine({{results.test(named.front()).name()}}));
}

}  // namespace reprise
