#include "coordinator/verdicts/rates.h"

#include <algorithm>
#include <cmath>

namespace reprise {
namespace {

constexpr double kDoubt = 0.05;

bool Skipped(const Sample& run) { return run.outcome == Outcome::kSkip; }
bool Present(const Sample& run) { return run.outcome != Outcome::kAbsent; }

void Add(const Sample& run, ArmCounts& arm) {
  arm.passes += Passed(run);
  arm.failures += Failed(run);
  arm.skips += Skipped(run);
  arm.retried += Passed(run) && run.retried;
}

}  // namespace

double ArmCounts::FailureRate() const {
  return static_cast<double>(failures) /
         static_cast<double>(std::max<int64_t>(Ran(), 1));
}

Counts Count(Series rounds) {
  Counts counts;
  counts.rounds = std::ssize(rounds);
  for (const auto& [base, head, agent] : rounds) {
    Add(base, counts.base);
    Add(head, counts.head);
    if (Ran(base) && Ran(head)) counts.failures.Add(Failed(head), Failed(base));
    if (Present(base) && Present(head)) {
      counts.skips.Add(Skipped(head), Skipped(base));
    }
    counts.seconds += Seconds(base) + Seconds(head);
  }
  return counts;
}

bool FailsMore(const Score& score, double risk) {
  return score.Unanimous() || Shows(score, risk);
}

int RoundsToFailMore(const Score& score, double risk) {
  if (score.wins == score.Rounds())
    return kPlainRounds - static_cast<int>(score.wins);
  return RoundsToShow(score, risk);
}

bool RiseRuledOut(const Score& score, double rate) {
  return RulesOut(score, std::min(0.2, 0.05 + rate / 2));
}

double RateRuledOutBy(int64_t passes) {
  return -std::expm1(std::log(kDoubt) / static_cast<double>(passes));
}

double PassesToRuleOut(double rate) {
  return std::ceil(std::log(kDoubt) / std::log1p(-rate));
}

}  // namespace reprise
