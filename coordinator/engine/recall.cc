#include "coordinator/engine/recall.h"

#include <cmath>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/strategies/interference.h"

namespace reprise {
namespace {

constexpr uint32_t kSeriesRounds = 5'000;

struct Found {
  uint32_t test;
  uint32_t round;
  uint32_t arm;
  const Cell* cell;
};

// The runs that the test is judged on.
const Rounds& Judged(const Results& results, uint32_t test) {
  return results.rounds(
      test, FindInterference(results, test).shown ? pb::ALONE : pb::MEASURE);
}

// The first failure that fits, or else the first run. Later arms go first.
std::optional<Found> Find(const pb::Execution& execution,
                          const Results& results, const pb::RunName& name) {
  std::optional<Found> first;
  for (uint32_t place = 0; place < results.tests_and_trials(); ++place) {
    const pb::Test& test = results.test(place);
    if ((!name.test().empty() && name.test() != test.name()) ||
        (!name.trial().empty() && name.trial() != test.trial().label()))
      continue;
    const Rounds& rounds = Judged(results, place);
    for (const uint32_t arm : test.arms() | std::views::reverse) {
      if (!name.arm().empty() &&
          name.arm() != execution.arms(static_cast<int>(arm)).name())
        continue;
      for (const uint32_t round : rounds.Present(/*gapless=*/false)) {
        if (name.has_round() && name.round() != round) continue;
        const Found found{place, round, arm, &rounds.at(round, arm)};
        if (Failed(found.cell->sample)) return found;
        first = first.value_or(found);
      }
    }
  }
  return first;
}

pb::Run::Outcome OutcomeOf(const Cell& cell) {
  if (Passed(cell.sample)) return pb::Run::PASSED;
  return Failed(cell.sample) ? pb::Run::FAILED : pb::Run::SKIPPED;
}

}  // namespace

void AddRerunCommands(const pb::Execution& execution, pb::Report& report) {
  const bool named =
      execution.runner() != "command" && execution.runner() != "trace";
  for (pb::Row& row : *report.mutable_tests()) {
    for (pb::Tally* tally : {row.has_base() ? row.mutable_base() : nullptr,
                             row.has_head() ? row.mutable_head() : nullptr}) {
      if (tally == nullptr) continue;
      for (pb::Failure& failure : *tally->mutable_failure_kinds()) {
        std::vector<std::string> words = {"reprise", "rerun", report.id()};
        if (named) words.push_back(row.test());
        if (execution.arms_size() > 1)
          words.insert(words.end(),
                       {"--arm", tally == &row.base() ? "base" : "head"});
        words.insert(words.end(), {"--round", absl::StrCat(failure.round())});
        failure.set_rerun(ShellLine(words));
      }
    }
  }
}

absl::StatusOr<pb::Recollection> RecallRun(Sweep& sweep,
                                           const pb::RunName& name) {
  const Results* results = sweep.results();
  const pb::Execution& execution = sweep.spec().execution();
  const std::optional<Found> found =
      results == nullptr ? std::nullopt : Find(execution, *results, name);
  if (!found) {
    return Problem(
        "the sweep " + name.sweep() + " has no such run",
        results != nullptr && results->runs() > 0
            ? "the test, arm, trial or round is not one of its own"
            : "it made no runs, or they are past the time that runs are kept",
        "copy the command from `reprise show " + name.sweep() + "`",
        absl::StatusCode::kNotFound);
  }
  pb::Recollection out;
  pb::Lease& lease = *out.mutable_lease();
  lease.set_sweep(name.sweep());
  *lease.mutable_execution() = execution;
  *lease.mutable_shard() = sweep.ShardOf({.items = {found->test},
                                          .first_round = found->round,
                                          .end_round = found->round + 1});
  pb::Test& test = *lease.mutable_shard()->mutable_tests(0);
  test.clear_arms();
  test.add_arms(found->arm);
  pb::Run& run = *out.mutable_run();
  run.set_arm(found->arm);
  run.set_outcome(OutcomeOf(*found->cell));
  run.set_seed(found->cell->seed);
  run.mutable_output()->set_summary(results->summary(*found->cell));
  return out;
}

pb::RunSeries SeriesOf(const Results& results, const std::string& test) {
  pb::RunSeries series;
  uint32_t given = 0;
  for (uint32_t place = 0; place < results.tests_and_trials(); ++place) {
    // A gate's row names a command as the user wrote it.
    if (results.test(place).name() != test &&
        !(results.tests() == 1 && results.test(0).file().empty()))
      continue;
    const Rounds& rounds = Judged(results, place);
    for (const uint32_t round : rounds.Present(/*gapless=*/false)) {
      if (++given > kSeriesRounds) {
        series.set_more(series.more() + results.test(place).arms_size());
        continue;
      }
      for (const uint32_t arm : results.test(place).arms()) {
        const Cell& cell = rounds.at(round, arm);
        pb::RunSeries::Point& point = *series.add_points();
        point.set_round(round);
        point.set_arm(arm);
        point.set_agent(cell.agent);
        point.set_outcome(OutcomeOf(cell));
        point.set_seconds(std::round(cell.sample.wall * 1e7) / 1e7);
      }
    }
  }
  return series;
}

}  // namespace reprise
