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
             std::span(&at(round, 0), arms_),
             [](const Cell& cell) {
               return cell.sample.outcome != Outcome::kAbsent;
             });
}

Cell& Rounds::Add(uint32_t round, uint32_t arm) {
  if (round >= extent()) cells_.resize((size_t{round} + 1) * arms_);
  return cells_[size_t{round} * arms_ + arm];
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

Results::Results(uint32_t arms, pb::Listing listing)
    : listing_(std::move(listing)), summaries_{""}, summary_numbers_{{"", 0}} {
  for (std::vector<Rounds>& of_purpose : rounds_)
    of_purpose.assign(tests(), Rounds(arms));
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
      .mode = static_cast<uint8_t>(run.mode()),
      .contention = run.contention(),
      .crowded = run.crowded()};
  ++runs_;
  if (run.outcome() == pb::Run::FAILED) ++failures_;
}

}  // namespace reprise
