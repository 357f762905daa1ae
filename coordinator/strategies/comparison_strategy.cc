#include "coordinator/strategies/comparison_strategy.h"

#include <algorithm>
#include <cmath>

#include "coordinator/strategies/interference.h"
#include "coordinator/strategies/review.h"
#include "coordinator/strategies/rows.h"
#include "coordinator/verdicts/judge.h"

namespace reprise {
namespace {

// A series of pairs, and the runs that it was made from.
struct Case {
  Basis basis;
  bool import_time = false;
  uint32_t wanted_alone = 0;
  std::vector<Pair> pairs;
  Judgement judgement;
};

Sample ImportSample(const Cell& cell) {
  // Where the test never began, the import may not have finished.
  if (cell.import_wall <= 0 || cell.sample.wall <= 0) return {};
  return {Outcome::kPass, false, cell.import_wall, cell.import_cpu};
}

class ComparisonStrategy : public Strategy {
 public:
  explicit ComparisonStrategy(const pb::Comparison& settings)
      : rules_{static_cast<int>(settings.runs()), settings.threshold(),
               settings.rule_out()} {}

  std::vector<Want> Plan(const Results& results) const override {
    std::vector<Want> wants;
    if (results.listing().build_failures().contains(kHead)) return wants;
    for (const Case& one : Judged(results, /*gapless=*/true)) {
      if (one.wanted_alone > 0)
        wants.push_back({one.basis.test, pb::ALONE, one.wanted_alone});
      if (WantsMore(one)) {
        wants.push_back({one.basis.test, one.basis.purpose,
                         static_cast<uint32_t>(one.judgement.wanted_rounds)});
      }
    }
    return wants;
  }

  void Conclude(const Results& results, pb::Report& report) const override {
    NoteBuildFailures(results, report);
    if (results.listing().build_failures().contains(kHead)) {
      AddUnbuiltRows(results, report);
    } else {
      for (const Case& one : Judged(results, /*gapless=*/false)) {
        const Verdict verdict = one.judgement.verdict;
        if (!one.import_time) {
          pb::Row& row = *report.add_tests() =
              TestRow(results, one.basis, one.judgement, report);
          row.set_undecided(WantsMore(one) || one.wanted_alone > 0);
        } else if (verdict == Verdict::kSlower || verdict == Verdict::kFaster) {
          *report.add_tests() =
              ImportRow(results, one.basis, one.pairs, one.judgement);
        }
      }
    }
    ApplyReview(report);
  }

 private:
  // An import time alone is worth more rounds only once it looks changed.
  bool WantsMore(const Case& one) const {
    const std::optional<Ratio>& ratio = one.judgement.p50_ratio;
    return one.judgement.wanted_rounds > std::ssize(one.pairs) &&
           (!one.import_time ||
            (rules_.runs == 0 && ratio &&
             std::abs(std::log(ratio->value)) > std::log1p(rules_.threshold)));
  }

  Case TestCase(const Results& results, uint32_t test, bool gapless) const {
    const Interference interference = FindInterference(results, test);
    const pb::Purpose purpose = interference.shown ? pb::ALONE : pb::MEASURE;
    const Rounds& rounds = results.rounds(test, purpose);
    Case one{.basis = {test, purpose,
                       rounds.Present(gapless, rules_.runs > 0 ? rules_.runs
                                                               : UINT32_MAX)},
             .wanted_alone = interference.wanted_rounds};
    one.pairs = rounds.Pairs(one.basis.rounds, kBase, kHead);
    return one;
  }

  // Each round of a file's test has the time that the file took to import.
  static Case ImportCase(const Results& results, const Basis& basis) {
    Case one{.basis = basis, .import_time = true};
    const Rounds& rounds = results.rounds(basis.test, basis.purpose);
    for (const uint32_t round : basis.rounds) {
      const Cell& head = rounds.at(round, kHead);
      one.pairs.push_back({ImportSample(rounds.at(round, kBase)),
                           ImportSample(head), head.agent});
    }
    return one;
  }

  std::vector<Case> Judged(const Results& results, bool gapless) const {
    std::vector<Case> cases;
    std::map<std::string, size_t> longest_in_file;
    for (uint32_t test = 0; test < results.tests(); ++test) {
      cases.push_back(TestCase(results, test, gapless));
      if (!results.test(test).file_unchanged() ||
          results.test(test).arms_size() < 2)
        continue;
      size_t& longest =
          longest_in_file.try_emplace(results.test(test).file(), test)
              .first->second;
      if (cases[test].pairs.size() > cases[longest].pairs.size())
        longest = test;
    }
    for (const auto& [file, test] : longest_in_file) {
      cases.push_back(ImportCase(results, cases[test].basis));
    }
    std::vector<Subject> subjects;
    subjects.reserve(cases.size());
    for (const Case& one : cases)
      subjects.push_back({one.pairs, one.import_time});
    std::vector<Judgement> judgements = Judge(subjects, rules_);
    for (size_t i = 0; i < cases.size(); ++i)
      cases[i].judgement = std::move(judgements[i]);
    return cases;
  }

  Rules rules_;
};

}  // namespace

std::unique_ptr<Strategy> MakeComparisonStrategy(
    const pb::Comparison& settings) {
  return std::make_unique<ComparisonStrategy>(settings);
}

}  // namespace reprise
