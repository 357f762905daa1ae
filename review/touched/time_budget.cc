#include "review/touched/time_budget.h"

#include <algorithm>

#include "common/base/selector.h"

namespace reprise::touched {
namespace {

// For a test in a project with few recorded times; to fork; to import a file.
constexpr double kGuessedSeconds = 0.01;
constexpr double kSecondsPerRun = 0.01;
constexpr double kSecondsPerFile = 0.1;

// For a test with no recorded time.
double UsualSeconds(const TimeBudget& budget) {
  constexpr size_t kFewTimes = 20;
  if (budget.past_seconds.size() < kFewTimes) return kGuessedSeconds;
  double sum = 0;
  for (const auto& [test, seconds] : budget.past_seconds) sum += seconds;
  return sum / static_cast<double>(budget.past_seconds.size());
}

double Cost(const Candidate& candidate, const TimeBudget& budget,
            double usual) {
  // A sweep starts with 20 rounds, and with fewer if those take over a minute.
  const auto both_trees = [&](double seconds) {
    return 2 * seconds *
           (budget.runs > 0 ? budget.runs
                            : std::clamp(30 / seconds, 5.0, 20.0));
  };
  const std::string& selector = candidate.pick.selector();
  double cost = both_trees(kSecondsPerFile);
  size_t untimed = candidate.tests;
  for (auto it = budget.past_seconds.lower_bound(selector);
       it != budget.past_seconds.end() && it->first.starts_with(selector);
       ++it) {
    if (!Selects(selector, it->first)) continue;
    cost += both_trees(it->second + kSecondsPerRun);
    untimed -= std::min<size_t>(untimed, 1);
  }
  return cost +
         static_cast<double>(untimed) * both_trees(usual + kSecondsPerRun);
}

}  // namespace

std::vector<pb::Pick> Fit(std::vector<Candidate> candidates,
                          const TimeBudget& budget) {
  const double usual = UsualSeconds(budget);
  double left = budget.seconds;
  for (const Candidate& it : candidates)
    left -= it.needed ? Cost(it, budget, usual) : 0;
  std::vector<pb::Pick> picks;
  picks.reserve(candidates.size());
  for (Candidate& it : candidates) {
    const double cost = Cost(it, budget, usual);
    if (!it.needed && cost > left) {
      it.pick.set_left_out(true);
      it.pick.clear_files();
    } else if (!it.needed) {
      left -= cost;
    }
    picks.push_back(std::move(it.pick));
  }
  return picks;
}

}  // namespace reprise::touched
