#include "coordinator/nightly/follow_up.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/nightly/changes.h"
#include "coordinator/nightly/workbench.h"

namespace reprise {
namespace {

// One bad commit often breaks many tests, and each costs hundreds of runs.
constexpr int kMaxFollowed = 5;

void TakeIn(const pb::Report& report, pb::Change& change) {
  if (report.has_bisection()) {
    const pb::Bisection& it = report.bisection();
    change.set_culprit(it.culprit());
    change.set_subject(it.subject());
    if (!it.has_culprit()) change.add_notes("bisect found no commit to blame");
    if (!it.also_possible().empty()) {
      change.add_notes(absl::StrCat("it may also be one of ",
                                    Plural(it.also_possible_size(), "commit"),
                                    " that cannot be tested"));
    }
    return;
  }
  for (const pb::Explanation::Cause& cause : report.explanation().causes())
    change.add_causes(cause.factor() + ": " + cause.detail());
  if (change.causes().empty()) change.add_notes("explain found no cause");
}

}  // namespace

absl::Status FollowUp(const pb::Schedule& schedule, pb::Night& night,
                      const FollowUpSteps& steps) {
  // The sweeps' ids are saved at once, but what came of them only at the end,
  // so that a restart adds nothing twice.
  std::vector<pb::Change> outcomes(night.changes().begin(),
                                   night.changes().end());
  const auto follow = [&](const std::vector<std::string>& words,
                          std::string& id,
                          pb::Change& outcome) -> absl::Status {
    const absl::StatusOr<std::string> sweep =
        id.empty() ? steps.submit(words) : id;
    id = sweep.value_or("");
    RETURN_IF_ERROR(steps.save());
    const absl::StatusOr<pb::Report> report =
        sweep.ok() ? steps.await(id) : sweep.status();
    if (report.ok()) {
      TakeIn(*report, outcome);
    } else {
      const absl::string_view error = report.status().message();
      outcome.add_notes(absl::StrCat(words.front(), " could not run: ",
                                     error.substr(0, error.find('\n'))));
    }
    return absl::OkStatus();
  };
  const bool has_range =
      !night.base().empty() && night.base() != night.commit();
  for (int at = 0, followed = 0;
       at < night.changes_size() && followed < kMaxFollowed; ++at) {
    pb::Change& change = *night.mutable_changes(at);
    if (!IsFinding(change) || change.kind() == pb::Change::silenced) continue;
    ++followed;
    if (schedule.bisect() && has_range) {
      RETURN_IF_ERROR(follow(BisectWords(schedule, night, change.test()),
                             *change.mutable_bisection(), outcomes[at]));
    }
    if (schedule.explain() && change.kind() <= pb::Change::unstable) {
      RETURN_IF_ERROR(follow(ExplainWords(schedule, night, change.test()),
                             *change.mutable_explanation(), outcomes[at]));
    }
    outcomes[at].set_bisection(change.bisection());
    outcomes[at].set_explanation(change.explanation());
  }
  night.mutable_changes()->Assign(outcomes.begin(), outcomes.end());
  return absl::OkStatus();
}

}  // namespace reprise
