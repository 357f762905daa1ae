#include "coordinator/strategies/bisect_strategy.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/base/exit_status.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/strategies/experiment.h"
#include "coordinator/strategies/interference.h"
#include "coordinator/strategies/trials.h"
#include "coordinator/verdicts/bisection.h"
#include "coordinator/verdicts/evidence.h"
#include "coordinator/verdicts/judge.h"
#include "coordinator/verdicts/rates.h"

namespace reprise {
namespace {

constexpr uint32_t kMostRuns = 5'000;
// The user has seen the symptom, so the ends are run until it must be rarer
// than this.
constexpr double kRarest = 0.02;
constexpr int64_t kMostEndRounds = 160;
// With which a script tells `git bisect run` to step over a commit.
constexpr int kCannotTest = 125;
// So many failures in a row are not those of a flaky test.
constexpr uint32_t kBrokenRuns = 20;

// A failure from before the test: of the build, an import or the collection.
bool NeverBegan(const Cell& cell) {
  return Failed(cell.sample) && (cell.exit_status == kCannotTest ||
                                 (cell.sample.wall <= 0 && !cell.timed_out &&
                                  cell.exit_status <= 128));
}

// Python's way of not building, which may show only once a test or command
// runs.
bool FailedToLoad(const Results& results, const Cell& cell) {
  static const RE2 kPattern(
      "(?m)^(Syntax|Indentation|Tab|Import|ModuleNotFound)Error: ",
      RE2::Latin1);
  return Failed(cell.sample) &&
         (RE2::PartialMatch(results.summary(cell), kPattern) ||
          RE2::PartialMatch(results.surroundings.text(cell.fingerprint),
                            kPattern));
}

// The whole search, made anew from the runs so far.
class Search {
 public:
  Search(const pb::SweepSpec& spec, const Results& results)
      : settings_(spec.bisect()),
        results_(results),
        test_(OnlyTest(spec, results).value_or(0)),
        bad_(settings_.commits_size() - 1),
        commits_(bad_ + 1) {
    out.set_test(results.test(test_).name());
    for (uint32_t commit = 0; commit <= bad_; ++commit) {
      const auto& parents = At(commit).parents();
      commits_[commit].parents.assign_range(parents);
    }
    if (CompareEnds()) Narrow();
    for (uint32_t commit = 0; commit <= bad_; ++commit) {
      const Suspect& suspect = commits_[commit];
      if (suspect.runs == 0 && !suspect.untestable) continue;
      pb::Bisection::Probe& probe = *out.add_probes();
      probe.set_commit(At(commit).id());
      probe.set_subject(At(commit).subject());
      probe.set_runs(suspect.runs);
      probe.set_bad(suspect.bad);
      probe.set_stepped_over(suspect.untestable);
    }
  }

  pb::Bisection out;
  std::vector<Want> wants;
  // What keeps it from naming one commit, if anything.
  std::string doubt;

 private:
  const pb::Bisect::Commit& At(uint32_t commit) const {
    return settings_.commits(static_cast<int>(commit));
  }

  // Finds the symptom. False while there is none.
  bool CompareEnds() {
    if (results_.listing().build_failures().contains(bad_)) {
      out.set_symptom("failing");
      unbuilt_is_bad_ = true;
      // The listing stands for a few runs.
      commits_.front().runs = commits_.back().runs = commits_.back().bad =
          kPlainRounds;
      return true;
    }
    const Interference interference = FindInterference(results_, test_);
    if (interference.wanted_rounds > 0)
      wants.push_back({test_, pb::ALONE, interference.wanted_rounds});
    exclusive_ = interference.shown;
    const pb::Purpose purpose = exclusive_ ? pb::ALONE : pb::MEASURE;
    const Rounds& rounds = results_.rounds(test_, purpose);
    const std::vector<uint32_t> present = rounds.Present(/*gapless=*/true);
    const std::vector<Pair> pairs = rounds.Pairs(present, 0, bad_);
    const auto judge = [&](Series series, const Rules& rules) {
      return Judge({{Subject{series}}}, rules).front();
    };
    Judgement ends = judge(
        std::span(pairs).first(std::min<size_t>(pairs.size(), kPlainRounds)),
        {kPlainRounds, settings_.threshold()});
    const auto found = [&] {
      return ends.verdict >= Verdict::kBroken &&
             ends.verdict <= Verdict::kSlower;
    };
    if (std::ssize(pairs) >= kPlainRounds && !found())
      ends = judge(pairs, {0, settings_.threshold(), kRarest});
    // A sweep lets a test be once it is known to fail on both sides.
    if (!found() && ends.wanted_rounds <= std::ssize(pairs) && !pairs.empty()) {
      const Counts counts = reprise::Count(pairs);
      if (ShownMore(counts.head.failures, counts.head.Ran(),
                    counts.base.failures, counts.base.Ran())) {
        ends.verdict = Verdict::kFlaky;
      } else if (counts.head.failures > 0 && counts.base.passes > 0) {
        ends.wanted_rounds =
            static_cast<int>(std::min(kMostEndRounds, 2 * std::ssize(pairs)));
      }
    }
    if (ends.wanted_rounds > std::ssize(pairs) &&
        (!found() || std::ssize(pairs) < kPlainRounds))
      wants.push_back(
          {test_, purpose, static_cast<uint32_t>(ends.wanted_rounds)});
    const bool settled = wants.empty() && found();
    if (settled && ends.verdict >= Verdict::kMasked) {
      out.set_symptom("slower");
      const double ratio = ends.p50_ratio ? ends.p50_ratio->value : 1;
      // Retries may leave the median where it was.
      slow_from_ = ends.verdict == Verdict::kMasked && ratio < 2
                       ? 1.5
                       : std::sqrt(ratio);
    } else if (settled) {
      out.set_symptom(ends.verdict == Verdict::kBroken ? "failing" : "flaky");
      unbuilt_is_bad_ = std::ranges::any_of(present, [&](uint32_t round) {
        const Cell& cell = rounds.at(round, bad_);
        return NeverBegan(cell) || FailedToLoad(results_, cell);
      });
    }
    Count(rounds, bad_);
    if (slow_from_ == 0) Count(rounds, 0);
    if (!settled)
      doubt = absl::StrCat("In ", Plural(pairs.size(), "round"),
                           " the bad commit was not shown to fail more often "
                           "than the good one, or to be slower.");
    return settled;
  }

  void Count(const Rounds& rounds, uint32_t commit) {
    Suspect& suspect = commits_[commit];
    const std::vector<uint32_t> present = rounds.Present(/*gapless=*/true);
    if (commit != 0 && commit != bad_ && !unbuilt_is_bad_ &&
        FailedToLoad(results_, rounds.at(0, commit))) {
      suspect.untestable = true;
      return;
    }
    for (const uint32_t round : present) {
      const Cell& cell = rounds.at(round, commit);
      const Sample& good = rounds.at(round, 0).sample;
      if (slow_from_ > 0
              ? !Passed(cell.sample) || !Passed(good)
              : !Ran(cell.sample) || (NeverBegan(cell) && !unbuilt_is_bad_))
        continue;
      ++suspect.runs;
      suspect.bad +=
          (slow_from_ > 0 ? Seconds(cell.sample) > slow_from_ * Seconds(good)
                          : Failed(cell.sample))
              ? 1
              : 0;
    }
    // A flaky test may fail a few times before it gives a time.
    suspect.untestable = suspect.runs == 0 && !present.empty() &&
                         (NeverBegan(rounds.at(0, commit)) ||
                          present.size() >= (slow_from_ > 0 ? 20 : 2));
  }

  static std::string LabelOf(uint32_t commit) {
    return absl::StrCat("commit-", commit);
  }

  void AskMore(uint32_t commit, uint32_t runs) {
    if (results_.runs() >= kMostRuns) return;
    pb::Trial trial;
    trial.set_label(LabelOf(commit));
    trial.set_exclusive(exclusive_);
    const auto place = results_.FindTrial(trial.label());
    Trials trials(results_);
    trials.Ask(
        test_, slow_from_ > 0 ? std::vector{0U, commit} : std::vector{commit},
        trial,
        runs + (place ? results_.rounds(*place, pb::MEASURE).extent() : 0));
    wants = trials.wants();
  }

  // Where a flaky test fails every time, something else is broken, which would
  // pass for the flake. Gives a commit that has too few runs to tell.
  std::optional<uint32_t> StepOverBroken() {
    const Suspect& end = commits_.back();
    if (out.symptom() != "flaky" ||
        !ShownMore(kBrokenRuns, kBrokenRuns, end.bad, end.runs))
      return std::nullopt;
    std::optional<uint32_t> doubtful;
    for (uint32_t commit = 1; commit < bad_; ++commit) {
      Suspect& suspect = commits_[commit];
      if (suspect.runs == 0 || suspect.bad < suspect.runs) continue;
      if (suspect.runs < kBrokenRuns) {
        doubtful = commit;
      } else {
        suspect = {.parents = suspect.parents, .untestable = true};
      }
    }
    return doubtful;
  }

  void Narrow() {
    for (uint32_t commit = 1; commit < bad_; ++commit) {
      const auto place = results_.FindTrial(LabelOf(commit));
      if (place) Count(results_.rounds(*place, pb::MEASURE), commit);
    }
    const std::optional<uint32_t> doubtful = StepOverBroken();
    const Belief belief = Weigh(commits_, /*noisy=*/slow_from_ > 0);
    out.set_confidence(belief.confidence);
    if (!doubtful && belief.confidence >= settings_.confidence()) {
      out.set_culprit(At(belief.culprit).id());
      out.set_subject(At(belief.culprit).subject());
      for (const uint32_t commit : belief.also_possible)
        out.add_also_possible(At(commit).id());
      if (!belief.also_possible.empty())
        doubt =
            "The commits just before it cannot be tested, and any of them may "
            "be the first.";
      return;
    }
    doubt = absl::StrCat("No commit is likely enough. The likeliest is ",
                         At(belief.culprit).id(), ", at ",
                         FormatPercent(belief.confidence), ".");
    if (doubtful) {
      const uint32_t runs = commits_[*doubtful].runs;
      AskMore(*doubtful, std::min(runs + 1, kBrokenRuns - runs));
    } else if (belief.next) {
      // Slots that would be idle cost nothing.
      AskMore(*belief.next,
              std::clamp(exclusive_ ? 1 : results_.surroundings.slots,
                         belief.runs, 4 * belief.runs));
    }
  }

  const pb::Bisect& settings_;
  const Results& results_;
  uint32_t test_;
  uint32_t bad_;
  std::vector<Suspect> commits_;
  bool exclusive_ = false;
  bool unbuilt_is_bad_ = false;
  // A run that takes this many times as long as the good commit's beside it is
  // bad. Zero: a failure is.
  double slow_from_ = 0;
};

class BisectStrategy : public Strategy {
 public:
  explicit BisectStrategy(const pb::SweepSpec& spec) {
    *spec_.mutable_selectors() = spec.selectors();
    *spec_.mutable_bisect() = spec.bisect();
  }

  absl::Status Admit(const Results& results) const override {
    const auto& unbuilt = results.listing().build_failures();
    if (unbuilt.contains(0))
      return Problem("the good commit does not build", unbuilt.at(0),
                     "name another with --good");
    ASSIGN_OR_RETURN(const uint32_t place, OnlyTest(spec_, results));
    const pb::Test& test = results.test(place);
    if (test.arms(0) != 0)
      return Problem("the good commit lacks " + test.name(), "",
                     "name a later one with --good, or use the bad commit's "
                     "tests everywhere with --tests-from head");
    if (test.arms_size() < 2 && unbuilt.empty())
      return Problem("the bad commit lacks " + test.name(), "",
                     "name another with --bad");
    return absl::OkStatus();
  }

  std::vector<Want> Plan(const Results& results) const override {
    return Search(spec_, results).wants;
  }

  void Conclude(const Results& results, pb::Report& report) const override {
    const Search search(spec_, results);
    *report.mutable_bisection() = search.out;
    if (!search.doubt.empty()) report.add_notes(search.doubt);
    pb::Summary& summary = *report.mutable_summary();
    summary.set_tests(1);
    summary.set_blocking(search.doubt.empty() ? 1 : 0);
    summary.set_exit_status(search.doubt.empty() ? kExitBlocked : kExitUnsure);
  }

 private:
  pb::SweepSpec spec_;
};

}  // namespace

bool IsSoundBisection(const pb::SweepSpec& spec) {
  const pb::Bisect& bisect = spec.bisect();
  uint32_t place = 0;
  for (const pb::Bisect::Commit& commit : bisect.commits()) {
    if (std::ranges::any_of(commit.parents(),
                            [&](uint32_t parent) { return parent >= place; }))
      return false;
    ++place;
  }
  return place >= 2 && bisect.commits_size() == spec.execution().arms_size() &&
         bisect.confidence() > 0 && bisect.confidence() < 1 &&
         bisect.threshold() > 0 && bisect.threshold() < 1e6;
}

std::unique_ptr<Strategy> MakeBisectStrategy(const pb::SweepSpec& spec) {
  return std::make_unique<BisectStrategy>(spec);
}

}  // namespace reprise
