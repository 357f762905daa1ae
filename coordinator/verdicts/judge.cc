#include "coordinator/verdicts/judge.h"

#include <algorithm>

#include "coordinator/verdicts/evidence.h"
#include "coordinator/verdicts/masking.h"
#include "coordinator/verdicts/pacing.h"
#include "coordinator/verdicts/rates.h"
#include "coordinator/verdicts/speed.h"

namespace reprise {
namespace {

constexpr double kShortestImportSeconds = 0.05;

// The chance of a false alarm that one row may take, on each question.
struct Risks {
  double rates;
  double mask;
  double speed;
};

// Splits the sweep's 1%. Outcomes can raise an alarm only where the arms have
// disagreed, so only those rows share that part.
Risks ShareBudget(std::span<const Counts> rows) {
  double disputes = 0;
  for (const Counts& row : rows) {
    disputes += row.failures.ties < row.failures.Rounds();
    disputes += row.skips.ties < row.skips.Rounds();
  }
  disputes = std::max(disputes, 1.0);
  return {.rates = 0.006 / disputes,
          .mask = 0.002 / disputes,
          .speed = 0.002 / std::max(static_cast<double>(rows.size()), 1.0)};
}

struct Finding {
  Verdict verdict;
  const char* reason = "";
  int rounds_to_settle = 0;
};

const char* Describe(Mask mask) {
  switch (mask) {
    case Mask::kRetries:
      return "passes by retrying";
    case Mask::kMedian:
      return "passes by waiting: the median time has at least doubled";
    case Mask::kTail:
      return "passes by waiting: some runs are much slower than on base";
    case Mask::kNone:
      break;
  }
  return "";
}

// One row, with every question asked of it.
class Row {
 public:
  Row(const Subject& subject, const Counts& counts, const Rules& rules,
      const Risks& risks)
      : counts_(counts),
        base_(counts.base),
        head_(counts.head),
        rules_(rules),
        risks_(risks),
        import_time_(subject.import_time),
        speed_(CompareSpeed(subject.rounds, rules.threshold, risks.speed)),
        masking_(FindMask(subject.rounds, counts, speed_, risks.mask)) {}

  Judgement Judge() const {
    const Finding finding = Find();
    Judgement judgement;
    judgement.verdict = finding.verdict;
    judgement.reason = finding.reason;
    judgement.rounds_to_settle = finding.rounds_to_settle;
    judgement.wanted_rounds =
        rules_.runs > 0 ? rules_.runs
                        : WantedRounds(counts_, Needs(finding.verdict));
    if (speed_.ratios) {
      judgement.p50_ratio = speed_.ratios->p50;
      judgement.min_ratio = speed_.ratios->min;
    }
    if (!import_time_ && HeadIsClean()) {
      judgement.failure_rate_below = RateRuledOutBy(head_.passes);
    }
    return judgement;
  }

 private:
  bool HeadIsClean() const { return head_.passes > 0 && head_.failures == 0; }

  bool ImportMatters() const {
    if (!speed_.ratios) return false;
    const double growth = std::max(speed_.ratios->p50.value, 1.0);
    return speed_.ratios->base_p50_seconds * growth >= kShortestImportSeconds;
  }

  Finding Find() const {
    if (import_time_) return FindForImport();
    if (counts_.rounds == 0) {
      return {Verdict::kUnsure, "did not run",
              rules_.runs > 0 ? rules_.runs : kFullRounds};
    }
    if (head_.Ran() == 0) return FindWithoutHead();
    if (Shows(counts_.skips, risks_.rates)) {
      return {Verdict::kSilenced, "head skips some runs that base does not"};
    }
    if (base_.Ran() == 0 ? head_.failures > 0
                         : FailsMore(counts_.failures, risks_.rates)) {
      return {head_.passes == 0 ? Verdict::kBroken : Verdict::kFlaky};
    }
    if (masking_.mask != Mask::kNone) {
      return {Verdict::kMasked, Describe(masking_.mask)};
    }
    if (speed_.slower == Claim::kShown) return {Verdict::kSlower};
    if (const auto doubt = FindDoubt()) return *doubt;
    if (head_.failures > 0) return {Verdict::kInherited, Caveat()};
    if (FailsMore(counts_.failures.Reversed(), risks_.rates)) {
      return {Verdict::kFixed, Caveat()};
    }
    return {speed_.faster == Claim::kShown ? Verdict::kFaster : Verdict::kOk,
            Caveat()};
  }

  Finding FindForImport() const {
    if (!ImportMatters()) return {Verdict::kOk};
    if (speed_.slower == Claim::kShown)
      return {Verdict::kSlower, "import time"};
    if (speed_.faster == Claim::kShown)
      return {Verdict::kFaster, "import time"};
    return {Verdict::kOk};
  }

  Finding FindWithoutHead() const {
    if (head_.skips > 0) {
      if (base_.Ran() == 0) return {Verdict::kSkipped};
      return {Verdict::kSilenced, "ran on base and is skipped on head"};
    }
    if (base_.failures > 0) {
      return {Verdict::kSilenced, "failed on base and is gone from head"};
    }
    if (base_.passes + base_.skips > 0) return {Verdict::kRemoved};
    return {Verdict::kUnsure, "neither tree has this test"};
  }

  std::optional<Finding> FindDoubt() const {
    if (counts_.HeadFailsAlone()) {
      return Finding{Verdict::kUnsure,
                     "failed on head alone, too seldom to rule out chance",
                     RoundsToFailMore(counts_.failures, risks_.rates)};
    }
    if (counts_.HeadSkipsAlone() && base_.Ran() > 0) {
      return Finding{Verdict::kUnsure,
                     "skipped on head alone, too seldom to rule out chance",
                     RoundsToShow(counts_.skips, risks_.rates)};
    }
    if (rules_.runs == 0 && speed_.slower == Claim::kLikely) {
      return Finding{Verdict::kUnsure,
                     "looks slower, but not yet beyond chance",
                     speed_.rounds_to_show};
    }
    return std::nullopt;
  }

  // What a verdict that does not block leaves unsaid.
  const char* Caveat() const {
    if (base_.failures > 0 && base_.passes == 0 && head_.passes > 0) {
      return "time was not compared: base has no passing run";
    }
    if (speed_.slower == Claim::kLikely) {
      return "looks slower, but the runs are too few to tell";
    }
    if (head_.retried > 0) return "some runs passed only when retried";
    if (!masking_.settled && counts_.rounds >= kPlainRounds) {
      return "the runs are too few to rule out passing by waiting";
    }
    return "";
  }

  Need Needs(Verdict verdict) const {
    Need need;
    if (counts_.rounds == 0 || verdict == Verdict::kSkipped) return need;
    if (import_time_) {
      // Each round costs a run of some test, so ask only for what is needed.
      if (ImportMatters() && !speed_.Settled()) need.cap = kCap;
    } else if (head_.Ran() > 0) {
      need = {LeastRounds(counts_), Cap(verdict),
              HeadIsClean() ? rules_.rule_out : 0};
    } else if (verdict == Verdict::kRemoved) {
      need.least = LeastRounds(counts_);  // A failure would make it kSilenced.
    } else if (head_.skips > 0 && base_.skips > 0 &&
               !Shows(counts_.skips, risks_.rates)) {
      need.cap = kLongCap;  // Head too may run now and then.
    }
    return need;
  }

  // The cap of the question that is still open, or 0 if there is none.
  int Cap(Verdict verdict) const {
    if (base_.Ran() == 0 || verdict == Verdict::kSilenced ||
        verdict == Verdict::kBroken || verdict == Verdict::kFlaky) {
      return 0;
    }
    if (counts_.HeadFailsAlone() || counts_.HeadSkipsAlone() ||
        !masking_.settled) {
      return kLongCap;
    }
    if (verdict == Verdict::kMasked) return 0;
    return RatesSettled() && speed_.Settled() ? 0 : kCap;
  }

  bool RatesSettled() const {
    if (!base_.Mixed() && !head_.Mixed()) return true;
    if (head_.failures > 0) {
      return RiseRuledOut(counts_.failures, base_.FailureRate());
    }
    const Score cures = counts_.failures.Reversed();
    return base_.failures == 0 || Shows(cures, risks_.rates) ||
           RiseRuledOut(cures, 0);
  }

  const Counts& counts_;
  const ArmCounts& base_;
  const ArmCounts& head_;
  const Rules& rules_;
  const Risks& risks_;
  bool import_time_;
  Speed speed_;
  Masking masking_;
};

}  // namespace

std::vector<Judgement> Judge(std::span<const Subject> subjects,
                             const Rules& rules) {
  const Rules sound = {.runs = std::max(rules.runs, 0),
                       .threshold = rules.threshold > 0 ? rules.threshold : 0,
                       .rule_out = rules.rule_out};
  std::vector<Counts> counts;
  counts.reserve(subjects.size());
  for (const Subject& subject : subjects)
    counts.push_back(Count(subject.rounds));
  const Risks risks = ShareBudget(counts);

  std::vector<Judgement> judgements;
  judgements.reserve(subjects.size());
  for (size_t i = 0; i < subjects.size(); ++i) {
    judgements.push_back(Row(subjects[i], counts[i], sound, risks).Judge());
  }
  return judgements;
}

}  // namespace reprise
