#include "coordinator/strategies/rows.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/git/text_diff.h"
#include "coordinator/strategies/tally.h"

namespace reprise {
namespace {

static_assert(static_cast<int>(Verdict::kSilenced) == pb::Row::silenced &&
              static_cast<int>(Verdict::kSlower) == pb::Row::slower &&
              static_cast<int>(Verdict::kOk) == pb::Row::ok);

bool Blocks(Verdict verdict) {
  return verdict == Verdict::kSilenced ||
         (verdict >= Verdict::kBroken && verdict <= Verdict::kSlower);
}

std::optional<pb::Interval> IntervalOf(const std::optional<Ratio>& ratio) {
  if (!ratio || !ratio->low || !ratio->high) return std::nullopt;
  pb::Interval interval;
  interval.set_low(*ratio->low);
  interval.set_high(*ratio->high);
  return interval;
}

pb::Row RowOf(const std::string& name, const Judgement& judgement) {
  pb::Row row;
  row.set_test(name);
  row.set_verdict(static_cast<pb::Row::Verdict>(judgement.verdict));
  row.set_blocking(Blocks(judgement.verdict));
  if (judgement.p50_ratio) row.set_p50_ratio(judgement.p50_ratio->value);
  if (judgement.min_ratio) row.set_min_ratio(judgement.min_ratio->value);
  if (const auto p50 = IntervalOf(judgement.p50_ratio))
    *row.mutable_p50_ratio_interval() = *p50;
  if (const auto min = IntervalOf(judgement.min_ratio))
    *row.mutable_min_ratio_interval() = *min;
  if (!judgement.reason.empty()) row.add_notes(judgement.reason);
  return row;
}

// Outcomes that follow the agent say more of the agents than of the change.
void NoteSkippingAgents(const Rounds& rounds, const Basis& basis,
                        const pb::Report& report, pb::Row& row) {
  std::set<uint32_t> skipping;
  std::set<uint32_t> running;
  for (const uint32_t round : basis.rounds) {
    const Cell& cell = rounds.at(round, row.has_head() ? kHead : kBase);
    (cell.sample.outcome == Outcome::kSkip ? skipping : running)
        .insert(cell.agent);
  }
  std::erase_if(skipping,
                [&](uint32_t agent) { return running.contains(agent); });
  if (skipping.empty() || running.empty()) return;
  const auto names = [&](const std::set<uint32_t>& agents) {
    return absl::StrJoin(agents, ", ", [&](std::string* out, uint32_t agent) {
      *out += report.agents(static_cast<int>(agent)).name();
    });
  };
  row.add_notes(absl::StrCat("skipped on ", names(skipping), " but run on ",
                             names(running),
                             ": the agents differ, and only the runs count"));
}

// Failures outside the runs that are counted are never dropped silently.
void NoteOtherFailures(const Results& results, const Basis& basis,
                       pb::Row& row) {
  for (const pb::Purpose purpose : {pb::MEASURE, pb::ALONE}) {
    const Rounds& rounds = results.rounds(basis.test, purpose);
    std::vector<uint32_t> others = rounds.Present(/*gapless=*/false);
    if (purpose == basis.purpose) {
      others.erase(others.begin(), others.begin() + std::ssize(basis.rounds));
    }
    for (const uint32_t arm : results.test(basis.test).arms()) {
      const pb::Tally tally = TallyOf(results, rounds, others, arm);
      const bool seen = (arm == kBase ? row.base() : row.head()).failures() > 0;
      if (tally.failures() == 0 || (seen && basis.purpose == pb::MEASURE))
        continue;
      row.add_notes(absl::StrCat(
          arm == kBase ? "base" : "head", " failed ", tally.failures(), " of ",
          tally.runs(),
          purpose == pb::ALONE ? " further runs made alone"
                               : " runs made forked or side by side",
          ", which are not counted: ", tally.failure_kinds(0).summary()));
    }
  }
}

// A command whose runs agree within each arm may still print something new.
void NoteChangedOutput(const Results& results, const Basis& basis,
                       pb::Row& row) {
  if (!row.has_base() || row.base().distinct_fingerprints() != 1 ||
      row.head().distinct_fingerprints() != 1)
    return;
  const Rounds& rounds = results.rounds(basis.test, basis.purpose);
  const uint64_t base = rounds.at(basis.rounds.front(), kBase).fingerprint;
  const uint64_t head = rounds.at(basis.rounds.front(), kHead).fingerprint;
  if (base == head) return;
  row.add_notes("base and head are each stable, but their output differs:\n" +
                ShortDiff(results.surroundings.text(base),
                          results.surroundings.text(head)));
}

}  // namespace

const char* ModeOf(const Rounds& rounds, const Basis& basis, uint32_t arm) {
  if (basis.purpose == pb::ALONE) return "alone";
  constexpr const char* kNames[] = {"fresh", "forked", "own-import",
                                    "shuffled"};
  return kNames[basis.rounds.empty()
                    ? 0
                    : rounds.at(basis.rounds.back(), arm).mode];
}

pb::Row TestRow(const Results& results, const Basis& basis,
                const Judgement& judgement, const pb::Report& report) {
  const pb::Test& test = results.test(basis.test);
  const Rounds& rounds = results.rounds(basis.test, basis.purpose);
  pb::Row row = RowOf(test.name(), judgement);
  for (const uint32_t arm : test.arms()) {
    *(arm == kBase ? row.mutable_base() : row.mutable_head()) =
        TallyOf(results, rounds, basis.rounds, arm);
  }
  if (judgement.failure_rate_below)
    row.set_failure_rate_below(*judgement.failure_rate_below);
  if (judgement.rounds_to_settle > 0)
    row.set_runs_to_settle(judgement.rounds_to_settle);
  row.set_mode(ModeOf(rounds, basis, test.arms(0)));
  row.set_fork_hazard(results.hazard(basis.test));
  if (basis.purpose == pb::ALONE) {
    row.add_notes(
        "judged on runs made alone in fresh processes, since it fails only "
        "when forked "
        "or beside another slot's tests");
  }
  NoteOtherFailures(results, basis, row);
  NoteSkippingAgents(rounds, basis, report, row);
  if (test.file().empty()) NoteChangedOutput(results, basis, row);
  return row;
}

pb::Row ImportRow(const Results& results, const Basis& basis, Series pairs,
                  const Judgement& judgement) {
  pb::Row row = RowOf(results.test(basis.test).file(), judgement);
  Rounds imports({kBase, kHead});
  for (uint32_t round = 0; round < pairs.size(); ++round) {
    imports.Add(round, kBase).sample = pairs[round].base;
    imports.Add(round, kHead).sample = pairs[round].head;
  }
  const std::vector<uint32_t> present = imports.Present(/*gapless=*/false);
  *row.mutable_base() = TallyOf(results, imports, present, kBase);
  *row.mutable_head() = TallyOf(results, imports, present, kHead);
  row.set_mode("import");
  row.add_notes("the time to import and collect this file");
  return row;
}

void AddUnbuiltRows(const Results& results, pb::Report& report) {
  const Judgement broken{.verdict = Verdict::kBroken,
                         .reason = "head does not build"};
  for (const pb::Test& test : results.listing().tests()) {
    pb::Row& row = *report.add_tests() = RowOf(test.name(), broken);
    row.mutable_base();
    row.mutable_head();
  }
  if (report.tests().empty()) *report.add_tests() = RowOf("build", broken);
}

void NoteBuildFailures(const Results& results, pb::Report& report) {
  for (const auto& [arm, log] : results.listing().build_failures()) {
    report.add_notes(absl::StrCat(
        arm == kBase ? "Base does not build, so head is judged by itself: "
                     : "Head does not build: ",
        log));
  }
}

}  // namespace reprise
