#include "coordinator/strategies/experiment.h"

#include <algorithm>
#include <boost/math/distributions/hypergeometric.hpp>

namespace reprise {
namespace {

constexpr uint32_t kControlRuns = 10;
// Of naming one factor that has no effect.
constexpr double kRisk = 0.002;

}  // namespace

bool ShownMore(uint32_t a, uint32_t a_runs, uint32_t b, uint32_t b_runs) {
  if (uint64_t{a} * b_runs <= uint64_t{b} * a_runs) return false;
  const boost::math::hypergeometric chance(a + b, a_runs, a_runs + b_runs);
  return cdf(complement(chance, a - 1)) <= kRisk;
}

bool Experiment::Establish(const pb::Trial& control) {
  control_ = control;
  const Trials::Runs runs = trials_.Ask(test_, {0}, control_, kControlRuns);
  if (!runs.complete) return false;
  const auto passed = std::ranges::find_if(
      runs.cells, [](const Cell& it) { return Passed(it.sample); });
  usual_ = passed == runs.cells.end() ? runs.cells.front() : *passed;
  for (const Cell& cell : runs.cells) {
    by_output_ &= cell.fingerprint == usual_.fingerprint;
    outcome_varies_ |= cell.sample.outcome != usual_.sample.outcome;
  }
  return true;
}

pb::Trial Experiment::Variant(const std::string& label) const {
  pb::Trial trial = control_;
  trial.set_label(label);
  return trial;
}

bool Experiment::Differs(const Cell& cell) const {
  return cell.sample.outcome != usual_.sample.outcome ||
         (by_output_ && cell.fingerprint != usual_.fingerprint);
}

std::optional<std::vector<uint32_t>> Experiment::Differing(
    const pb::Trial& trial, uint32_t rounds, Change change) {
  const Trials::Runs runs = trials_.Ask(test_, {0}, trial, rounds);
  if (!runs.complete) return std::nullopt;
  std::vector<uint32_t> differing;
  for (uint32_t round = 0; round < rounds; ++round) {
    if (Differs(runs.cells[round])) differing.push_back(round);
  }
  const auto only_output =
      std::ranges::stable_partition(differing, [&](uint32_t round) {
        return runs.cells[round].sample.outcome != usual_.sample.outcome;
      });
  if (change == Change::kOutcome)
    differing.erase(only_output.begin(), only_output.end());
  return differing;
}

std::optional<Experiment::Finding> Experiment::Confirm(const pb::Trial& trial,
                                                       uint32_t first_look) {
  Finding finding{.label = trial.label()};
  for (const uint32_t rounds : {first_look, std::max(first_look, most_runs_)}) {
    const uint32_t control_rounds = std::max(rounds, kControlRuns);
    const auto varied = Differing(trial, rounds);
    const auto control = Differing(control_, control_rounds);
    if (!varied || !control) return std::nullopt;
    finding.counts.set_runs(rounds);
    finding.counts.set_differing(varied->size());
    finding.counts.set_control_runs(control_rounds);
    finding.counts.set_control_differing(control->size());
    outcome_varies_ |= !control->empty();
    if (varied->empty()) break;
    finding.round = varied->front();
    finding.example =
        trials_.Ask(test_, {0}, trial, rounds).cells[finding.round];
    finding.shown =
        ShownMore(varied->size(), rounds, control->size(), control_rounds);
    if (finding.shown) break;
  }
  return finding;
}

}  // namespace reprise
