#include "coordinator/strategies/results.h"

#include <algorithm>

namespace reprise {
namespace {

Outcome OutcomeOf(const pb::Run& run) {
  if (run.outcome() == pb::Run::PASSED) return Outcome::kPass;
  return run.outcome() == pb::Run::SKIPPED ? Outcome::kSkip : Outcome::kFail;
}

}  // namespace

bool Rounds::Has(uint32_t round) const {
  return round < extent() &&
         std::ranges::any_of(
             std::span(&at(round, arms_.front()), arms_.size()),
             [](const Cell& cell) {
               return cell.sample.outcome != Outcome::kAbsent;
             });
}

const Cell& Rounds::at(uint32_t round, uint32_t arm) const {
  static const Cell kAbsent;
  const size_t column = std::ranges::find(arms_, arm) - arms_.begin();
  return column < arms_.size() ? cells_[round * arms_.size() + column]
                               : kAbsent;
}

Cell& Rounds::Add(uint32_t round, uint32_t arm) {
  if (round >= extent()) cells_.resize((size_t{round} + 1) * arms_.size());
  return cells_[round * arms_.size() +
                (std::ranges::find(arms_, arm) - arms_.begin())];
}

std::vector<uint32_t> Rounds::Present(bool gapless, uint32_t limit) const {
  std::vector<uint32_t> present;
  for (uint32_t round = 0; round < extent() && present.size() < limit;
       ++round) {
    if (Has(round)) {
      present.push_back(round);
    } else if (gapless) {
      break;
    }
  }
  return present;
}

std::vector<Pair> Rounds::Pairs(std::span<const uint32_t> rounds, uint32_t base,
                                uint32_t head) const {
  std::vector<Pair> pairs;
  pairs.reserve(rounds.size());
  for (const uint32_t round : rounds) {
    const Cell& one = at(round, base);
    const Cell& other = at(round, head);
    pairs.push_back(
        {one.sample, other.sample, std::max(one.agent, other.agent)});
  }
  return pairs;
}

Results::Results(pb::Listing listing)
    : listing_(std::move(listing)), summaries_{""}, summary_numbers_{{"", 0}} {
  for (uint32_t place = 0; place < tests_and_trials(); ++place) Index(place);
}

void Results::Index(uint32_t place) {
  const pb::Test& added = test(place);
  for (std::vector<Rounds>& of_purpose : rounds_)
    of_purpose.emplace_back(
        std::vector(added.arms().begin(), added.arms().end()));
  if (added.has_trial()) trials_[added.trial().label()] = place;
}

std::optional<uint32_t> Results::FindTrial(const std::string& label) const {
  const auto found = trials_.find(label);
  return found == trials_.end() ? std::nullopt : std::optional(found->second);
}

uint32_t Results::AddTrial(const pb::Test& trial) {
  if (const auto known = FindTrial(trial.trial().label())) return *known;
  *listing_.add_tests() = trial;
  Index(tests_and_trials() - 1);
  return tests_and_trials() - 1;
}

std::string Results::hazard(uint32_t test) const {
  const auto found = hazards_.find(test);
  return found == hazards_.end() ? "" : found->second;
}

void Results::Add(uint32_t test, pb::Purpose purpose, uint32_t round,
                  uint32_t agent, const pb::Run& run,
                  const std::string& hazard) {
  const auto [summary, is_new] =
      summary_numbers_.try_emplace(run.output().summary(), summaries_.size());
  if (is_new) summaries_.push_back(summary->first);
  if (!hazard.empty()) hazards_[test] = hazard;
  rounds_[purpose][test].Add(round, run.arm()) = {
      .sample = {OutcomeOf(run), run.retries() > 0,
                 static_cast<float>(run.wall_seconds()),
                 static_cast<float>(run.cpu_seconds())},
      .import_wall = static_cast<float>(run.import_wall_seconds()),
      .import_cpu = static_cast<float>(run.import_cpu_seconds()),
      .peak_memory_bytes = static_cast<float>(run.peak_memory_bytes()),
      .fingerprint = run.fingerprint(),
      .seed = run.seed(),
      .summary = summary->second,
      .agent = agent,
      .exit_status = static_cast<uint8_t>(run.exit_status()),
      .mode = static_cast<uint8_t>(run.mode()),
      .timed_out = run.timed_out(),
      .contention = run.contention(),
      .crowded = run.crowded()};
  ++runs_;
  if (run.outcome() == pb::Run::FAILED) ++failures_;
}

}  // namespace reprise
