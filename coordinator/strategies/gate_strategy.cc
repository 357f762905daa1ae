#include "coordinator/strategies/gate_strategy.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/exit_status.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/strategies/baseline_check.h"
#include "coordinator/strategies/instability.h"
#include "coordinator/strategies/interference.h"
#include "coordinator/strategies/rows.h"
#include "coordinator/strategies/tally.h"
#include "coordinator/verdicts/rates.h"

namespace reprise {
namespace {

// An open-ended gate looks at its runs about this often.
constexpr double kStageSeconds = 2;
constexpr double kLeastRunSeconds = 0.001;
// Each costs a reading of its outputs.
constexpr int kMostDiagnoses = 50;
constexpr int kNotFound = 127;

// The runs of one listed test, from all agents that were each to make them.
struct Gathered {
  Rounds cells{{0}};
  std::vector<uint32_t> rounds;  // Of each cell.
  const char* mode = "fresh";
  bool alone = false;
  bool whole = true;
};

class GateStrategy : public Strategy {
 public:
  explicit GateStrategy(const pb::SweepSpec& spec)
      : gate_(spec.gate()),
        baseline_(spec),
        is_command_(spec.execution().runner() == "command") {
    const pb::Execution& execution = spec.execution();
    const std::vector<std::string> words(execution.arguments().begin(),
                                         execution.arguments().end());
    if (is_command_)
      terms_.set_cmd(gate_.shell_line().empty() ? ValidUtf8(ShellLine(words))
                                                : gate_.shell_line());
    *terms_.mutable_filters() = execution.filters();
    for (const std::string& output : execution.outputs())
      terms_.add_outputs(ValidUtf8(output));
    terms_.set_with_output(execution.with_output());
  }

  std::vector<Want> Plan(const Results& results) const override {
    std::vector<Want> wants;
    if (gate_.every_agent() && results.tests() == results.tests_and_trials()) {
      for (uint32_t test = 0; test < results.tests(); ++test) {
        for (const std::string& agent : results.surroundings.agents) {
          pb::Test pinned = results.test(test);
          pinned.mutable_trial()->set_label(absl::StrCat(test, "-on-", agent));
          pinned.mutable_trial()->set_agent(agent);
          wants.push_back({.rounds = 1, .trial = std::move(pinned)});
        }
      }
      return wants;
    }
    std::vector<Want> probes;
    const uint32_t rounds = NextRounds(results);
    bool found = false;
    for (const uint32_t place : Places(results)) {
      const Interference interference = FindInterference(results, place);
      const pb::Purpose purpose = interference.shown ? pb::ALONE : pb::MEASURE;
      if (interference.wanted_rounds > 0)
        probes.push_back({place, pb::ALONE, interference.wanted_rounds});
      wants.push_back({place, purpose, rounds});
      found = found || (gate_.until_failure() &&
                        HasFinding(results.test(place).name(),
                                   results.rounds(place, purpose)));
    }
    if (found) return probes;
    wants.append_range(probes);
    return wants;
  }

  void Conclude(const Results& results, pb::Report& report) const override {
    pb::Baseline& baseline = *report.mutable_gate()->mutable_baseline() =
        terms_;
    baseline.set_stable(true);
    std::map<std::string, std::vector<uint32_t>> places;
    for (const uint32_t place : Places(results))
      places[results.test(place).name()].push_back(place);
    for (uint32_t test = 0; test < results.tests(); ++test) {
      const std::string& name = results.test(test).name();
      AddRow(results, name, Gather(results, places[name]), report);
    }
    baseline_.AddLostTests(report);
    const auto& rows = report.tests();
    pb::Summary& summary = *report.mutable_summary();
    summary.set_blocking(std::ranges::count_if(rows, &pb::Row::blocking));
    if (const std::string cause = WhyNeverRan(results); !cause.empty()) {
      report.set_error(ValidUtf8(
          Problem("cannot run " + terms_.cmd(), cause,
                  "check the program's name, and that the tree or PATH has it")
              .message()));
      return summary.set_exit_status(kExitNoVerdict);
    }
    if (summary.blocking() > 0) return summary.set_exit_status(kExitBlocked);
    if (std::ranges::contains(rows, pb::Row::unsure, &pb::Row::verdict))
      return summary.set_exit_status(kExitUnsure);
    if (std::ranges::contains(rows, pb::Row::ok, &pb::Row::verdict)) return;
    summary.set_exit_status(kExitUnsure);
    report.add_notes("No test passed, so this is no evidence.");
  }

 private:
  // The tests or trials that have the runs.
  std::ranges::iota_view<uint32_t, uint32_t> Places(
      const Results& results) const {
    return std::views::iota(gate_.every_agent() ? results.tests() : 0,
                            results.tests_and_trials());
  }

  // A shell that does not find the program has not tested anything.
  std::string WhyNeverRan(const Results& results) const {
    if (!is_command_ || gate_.expect_exit() == kNotFound ||
        Places(results).empty())
      return "";
    const Rounds& rounds = results.rounds(Places(results).front(), pb::MEASURE);
    const std::vector<uint32_t> present = rounds.Present(/*gapless=*/false);
    if (present.empty() || std::ranges::any_of(present, [&](uint32_t round) {
          return rounds.at(round, 0).exit_status != kNotFound;
        }))
      return "";
    const Cell& cell = rounds.at(present.front(), 0);
    if (cell.sample.wall <= 0) return results.summary(cell);
    const std::string text = results.surroundings.text(cell.fingerprint);
    return absl::StrContains(text, "not found") ||
                   absl::StrContains(text, "No such file")
               ? Abridge(text, 1'000)
               : "";
  }

  uint32_t NextRounds(const Results& results) const {
    if (gate_.runs() > 0 && !gate_.until_failure()) return gate_.runs();
    uint32_t done = 0;
    double seconds = 0;
    for (const uint32_t place : Places(results)) {
      done = std::max({done, results.rounds(place, pb::MEASURE).extent(),
                       results.rounds(place, pb::ALONE).extent()});
      const Rounds& rounds = results.rounds(place, pb::MEASURE);
      if (!rounds.Has(0)) continue;
      const Cell& cell = rounds.at(0, 0);
      seconds += std::max<double>(cell.sample.wall + cell.import_wall,
                                  kLeastRunSeconds) +
                 (is_command_ ? 0 : 0.01);
    }
    const double slots = results.surroundings.slots;
    const double fit = seconds > 0 ? kStageSeconds * slots / seconds : 0;
    const double more = std::max(slots, std::min<double>(fit, done));
    const double most =
        gate_.runs() > 0 ? gate_.runs() : static_cast<double>(kMaxRuns);
    return static_cast<uint32_t>(std::min(most, done + more));
  }

  // With --expect-exit, that status is the pass.
  Cell Judged(Cell cell) const {
    if (gate_.expect_exit() != 0)
      cell.sample.outcome =
          cell.exit_status == gate_.expect_exit() && !cell.timed_out
              ? Outcome::kPass
              : Outcome::kFail;
    return cell;
  }

  std::string KeyOfRun(const Cell& cell) const {
    if (cell.timed_out) return "timeout";
    const char* word = Passed(cell.sample)   ? "passed"
                       : Failed(cell.sample) ? "failed"
                                             : "skipped";
    return absl::StrFormat(
        "%s:%016x", is_command_ ? absl::StrCat(cell.exit_status + 0) : word,
        cell.fingerprint);
  }

  bool HasFinding(const std::string& test, const Rounds& rounds) const {
    const std::vector<uint32_t> present = rounds.Present(/*gapless=*/false);
    if (present.empty()) return false;
    const Cell& first = rounds.at(present.front(), 0);
    if (baseline_.Departs(test, KeyOfRun(first))) return true;
    return std::ranges::any_of(present, [&](uint32_t round) {
      const Cell& cell = rounds.at(round, 0);
      return Failed(Judged(cell).sample) || cell.sample.retried ||
             cell.sample.outcome != first.sample.outcome ||
             cell.fingerprint != first.fingerprint;
    });
  }

  Gathered Gather(const Results& results,
                  const std::vector<uint32_t>& places) const {
    Gathered all;
    for (const uint32_t place : places) {
      const bool alone = FindInterference(results, place).shown;
      const pb::Purpose purpose = alone ? pb::ALONE : pb::MEASURE;
      const Rounds& rounds = results.rounds(place, purpose);
      const Basis basis{
          place, purpose,
          rounds.Present(/*gapless=*/false,
                         gate_.runs() > 0 ? gate_.runs() : UINT32_MAX)};
      for (const uint32_t round : basis.rounds) {
        all.cells.Add(all.rounds.size(), 0) = Judged(rounds.at(round, 0));
        all.rounds.push_back(round);
      }
      all.mode = ModeOf(rounds, basis, 0);
      all.alone |= alone;
      all.whole &= basis.rounds.size() >= (gate_.runs() > 0 ? gate_.runs() : 2);
    }
    all.whole &= !all.rounds.empty();
    return all;
  }

  std::vector<Group> GroupsOf(const Gathered& all,
                              const pb::Report& report) const {
    std::vector<Group> groups;
    absl::flat_hash_map<std::string, size_t> known;
    for (uint32_t run = 0; run < all.rounds.size(); ++run) {
      const Cell& cell = all.cells.at(run, 0);
      const auto [place, is_new] =
          known.try_emplace(KeyOfRun(cell), groups.size());
      if (is_new) groups.push_back({place->first, 0, all.rounds[run], cell});
      ++groups[place->second].count;
      groups[place->second].agents.insert(
          report.agents(static_cast<int>(cell.agent)).name());
    }
    std::ranges::stable_sort(groups, std::greater(), &Group::count);
    return groups;
  }

  void AddRow(const Results& results, const std::string& name,
              const Gathered& all, pb::Report& report) const {
    pb::Row& row = *report.add_tests();
    row.set_test(is_command_ ? terms_.cmd() : name);
    row.set_mode(all.mode);
    pb::Tally& tally = *row.mutable_head() =
        TallyOf(results, all.cells, all.cells.Present(/*gapless=*/false), 0);
    for (pb::Failure& failure : *tally.mutable_failure_kinds()) {
      failure.set_round(all.rounds[failure.round()]);
      if (failure.summary().empty()) failure.set_summary("exit status 0");
    }
    const std::vector<Group> groups = GroupsOf(all, report);
    tally.set_distinct_fingerprints(groups.size());
    if (all.alone)
      row.add_notes(
          "judged on runs made alone in fresh processes, since it fails only "
          "when forked or beside another slot's runs");
    if (tally.retried() > 0)
      row.add_notes(absl::StrCat("a plugin retried it in ",
                                 Plural(tally.retried(), "run")));
    if (tally.failures() == 0 && tally.passes() > 0)
      row.set_failure_rate_below(RateRuledOutBy(tally.passes()));
    const bool departs =
        !groups.empty() && baseline_.Departs(name, groups.front().key);
    if (departs) baseline_.NoteDeparture(name, groups.front().key, terms_, row);
    if (departs || (tally.failures() > 0 && tally.failures() == tally.runs())) {
      row.set_verdict(pb::Row::broken);
    } else if (groups.size() > 1 || tally.failures() > 0 ||
               tally.retried() > 0) {
      row.set_verdict(pb::Row::flaky);
    } else {
      row.set_verdict(!all.whole           ? pb::Row::unsure
                      : tally.passes() > 0 ? pb::Row::ok
                                           : pb::Row::skipped);
    }
    if (groups.size() > 1 && tally.passes() > 0)
      row.set_verdict(pb::Row::flaky);
    row.set_blocking(row.verdict() == pb::Row::broken ||
                     row.verdict() == pb::Row::flaky);
    row.set_undecided(!all.whole && !row.blocking());

    pb::GateReport& out = *report.mutable_gate();
    pb::Baseline& baseline = *out.mutable_baseline();
    baseline.set_runs(std::max(baseline.runs(), tally.runs()));
    baseline.set_distinct_fingerprints(
        std::max<uint32_t>(baseline.distinct_fingerprints(), groups.size()));
    baseline.set_stable(baseline.stable() && groups.size() == 1 &&
                        tally.retried() == 0);
    for (const Group& group : std::span(groups).first(
             std::min<size_t>(groups.size(), is_command_ ? kMaxTests : 0)))
      (*baseline.mutable_groups())[group.key] = group.count;
    if (!is_command_ && !groups.empty())
      (*baseline.mutable_test_groups())[name] = groups.front().key;
    if (groups.size() > 1 && out.unstable_size() < kMostDiagnoses)
      (*out.add_unstable() = Diagnose(results, groups)).set_test(row.test());
  }

  pb::Gate gate_;
  BaselineCheck baseline_;
  bool is_command_;
  // What a baseline records of the sweep itself.
  pb::Baseline terms_;
};

}  // namespace

std::unique_ptr<Strategy> MakeGateStrategy(const pb::SweepSpec& spec) {
  return std::make_unique<GateStrategy>(spec);
}

}  // namespace reprise
