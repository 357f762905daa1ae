#include "coordinator/strategies/disagreement.h"

#include <algorithm>
#include <map>

namespace reprise {
namespace {

constexpr uint32_t kRuns = 6;
constexpr size_t kMostAgents = 16;

std::string LabelOf(const std::string& agent) { return "agent-" + agent; }

// They are chosen once, before the control runs, however agents come and go.
std::vector<std::string> Chosen(const Results& results,
                                const pb::Trial& control) {
  std::vector<std::string> names;
  for (uint32_t place = results.tests(); place < results.tests_and_trials();
       ++place) {
    const pb::Trial& trial = results.test(place).trial();
    if (trial.label() == LabelOf(trial.agent())) names.push_back(trial.agent());
  }
  if (names.empty() && !results.FindTrial(control.label()))
    names = results.surroundings.agents;
  names.resize(std::min(names.size(), kMostAgents));
  return names;
}

bool Passes(const Cell& cell) { return Passed(cell.sample); }

Disagreement Compare(const std::map<std::string, std::vector<Cell>>& cells) {
  const auto& [home, at_home] = *std::ranges::max_element(
      cells, {},
      [](const auto& it) { return std::ranges::count_if(it.second, Passes); });
  const Cell& usual = at_home.front();
  const bool by_output = std::ranges::count(at_home, usual.fingerprint,
                                            &Cell::fingerprint) == kRuns;
  const auto differs = [&](const Cell& it) {
    return it.sample.outcome != usual.sample.outcome ||
           (by_output && it.fingerprint != usual.fingerprint);
  };
  Disagreement found{static_cast<uint32_t>(kRuns * cells.size()), home, usual};
  pb::Explanation::Cause& counts = found.finding.counts;
  counts.set_control_runs(kRuns);
  counts.set_control_differing(std::ranges::count_if(at_home, differs));
  for (const auto& [name, runs] : cells) {
    const auto here =
        static_cast<uint32_t>(std::ranges::count_if(runs, differs));
    if (!ShownMore(here, kRuns, counts.control_differing(), kRuns)) continue;
    found.odd.push_back(name);
    counts.set_runs(counts.runs() + kRuns);
    counts.set_differing(counts.differing() + here);
    found.finding.label = LabelOf(name);
    found.finding.round = std::ranges::find_if(runs, differs) - runs.begin();
    found.finding.example = runs[found.finding.round];
  }
  return found;
}

}  // namespace

std::optional<Disagreement> CompareAgents(const Results& results,
                                          Trials& trials, uint32_t test,
                                          const pb::Trial& control) {
  const std::vector<std::string> names = Chosen(results, control);
  if (names.size() < 2) return Disagreement();
  std::map<std::string, std::vector<Cell>> cells;
  bool complete = true;
  for (const std::string& name : names) {
    pb::Trial trial = control;
    trial.set_label(LabelOf(name));
    trial.set_agent(name);
    const Trials::Runs runs = trials.Ask(test, {0}, trial, kRuns);
    if (runs.complete) cells[name] = runs.cells;
    // An agent that has left is not waited for.
    complete &= runs.complete ||
                !std::ranges::contains(results.surroundings.agents, name);
  }
  if (!complete) return std::nullopt;
  return cells.size() < 2 ? Disagreement() : Compare(cells);
}

}  // namespace reprise
