#include "coordinator/store/history_tables.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "common/base/selector.h"
#include "coordinator/store/standing.h"
#include "proto/spec.pb.h"

namespace reprise {
namespace {

// How long a schedule's last night keeps it in charge of a project's standings.
constexpr int64_t kScheduledSeconds = int64_t{30} * 24 * 3600;

// An arm of the sweep that is being added.
struct StoredArm {
  int64_t number = 0;
  int64_t origin = 0;
  bool counts = false;
};

// Why the arm's runs say little of its commit, if they do.
std::string Aside(const pb::Execution& execution, const pb::Arm& arm) {
  // A commit's tree may differ from its own too, by submodules and conversions.
  if (arm.source().tree() != arm.source().commit_tree()) {
    if (arm.source().commit().empty() || arm.label() == "work tree")
      return "uncommitted";
    if (absl::EndsWith(arm.label(), "head's tests")) return "head's tests";
  }
  return execution.shuffle() ? "shuffled" : "";
}

StoredArm AddArm(Database& database, int64_t project,
                 const pb::Execution& execution, const pb::Arm& arm,
                 const pb::Report& report, bool unscheduled) {
  pb::TestHistory::Point point;
  point.set_sweep(report.id());
  point.set_created(report.summary().created());
  point.set_arm(arm.name());
  point.set_label(arm.label());
  point.set_commit(absl::BytesToHexString(arm.source().commit()));
  point.set_aside(Aside(execution, arm));
  if (unscheduled && point.aside().empty()) point.set_aside("unscheduled");
  StoredArm stored{.counts = point.aside().empty()};
  database.Execute("add_history_arm", project, point.commit(), stored.counts,
                   point);
  stored.origin = stored.number = database.LastRowNumber();
  if (auto row = database.Query("first_arm_of_commit", project, point.commit());
      stored.counts && row.Next()) {
    stored.origin = row[0].getInt64();
  }
  return stored;
}

void AddPoint(Database& database, int64_t test, const StoredArm& arm,
              const pb::Tally& tally, int verdict) {
  if (tally.runs() == 0 || arm.number == 0) return;
  database.Execute("add_point", test, arm.counts, arm.number, arm.origin,
                   tally.passes(), tally.failures(), tally.skips(),
                   tally.p50_seconds(), tally.min_seconds(), verdict);
}

// A `newest` of zero leaves that as it is.
void SaveStanding(Database& database, int64_t test,
                  const pb::Standing& standing, int64_t newest) {
  if (standing.state() == pb::Standing::flaky ||
      standing.state() == pb::Standing::broken) {
    database.Execute("set_standing", test, standing.flakiness(), newest,
                     standing);
  } else {
    database.Execute("clear_standing", test);
  }
}

// Zero if it has no history.
int64_t ProjectNumber(Database& database, const std::string& name) {
  auto row = database.Query("history_project", name);
  return row.Next() ? row[0].getInt64() : 0;
}

// A file or folder has a row only while it cannot be collected, so no later
// point would take it off the ranking.
void ClearCollected(Database& database, int64_t project,
                    const pb::Report& report) {
  absl::flat_hash_set<absl::string_view> holders;
  for (const pb::Row& row : report.tests()) {
    if (row.head().runs() == 0) continue;
    for (const absl::string_view holder : SelectorsOf(FileOf(row.test()))) {
      if (holder != row.test()) holders.insert(holder);
    }
  }
  for (const absl::string_view name : holders) {
    const auto test = FindKnownTest(database, project, std::string(name));
    if (test && test->standing)
      database.Execute("clear_standing", test->number);
  }
}

void AddRows(Database& database, const pb::Execution& execution,
             const pb::Report& report, int64_t created) {
  database.Execute("count_sweep", execution.project(), created);
  const int64_t project = ProjectNumber(database, execution.project());
  const auto& arms = execution.arms();
  const StoredArm base = arms.size() > 1 ? AddArm(database, project, execution,
                                                  arms[0], report, false)
                                         : StoredArm();
  // Where a schedule follows the project, any other head may be a change that
  // is never merged. A base is what changes start from.
  const bool unscheduled = !report.summary().has_schedule() &&
                           database
                               .Query("scheduled_since", execution.project(),
                                      created - kScheduledSeconds)
                               .Next();
  const StoredArm head =
      AddArm(database, project, execution, *arms.rbegin(), report, unscheduled);
  int added = 0;
  for (const pb::Row& row : report.tests()) {
    if (row.mode() == "import" || row.base().runs() + row.head().runs() == 0)
      continue;
    KnownTest test =
        FindKnownTest(database, project, row.test()).value_or(KnownTest());
    if (test.number == 0) {
      added += database.Execute("add_history_test", project, row.test());
      test.number = database.LastRowNumber();
    }
    AddPoint(database, test.number, base, row.base(), -1);
    AddPoint(database, test.number, head, row.head(), row.verdict());
    if (test.standing || row.base().failures() + row.head().failures() > 0) {
      SaveStanding(database, test.number,
                   WorkOutStanding(database, row.test(), test), created);
    }
  }
  if (head.counts) ClearCollected(database, project, report);
  database.Execute("count_tests", project, added);
}

void AddCulprit(Database& database, const std::string& project,
                const pb::Report& report) {
  const pb::Bisection& bisection = report.bisection();
  if (!bisection.has_culprit() || bisection.symptom() == "slower") return;
  std::optional<KnownTest> test = FindKnownTest(
      database, ProjectNumber(database, project), bisection.test());
  if (!test || !test->standing) return;
  pb::Standing::FirstBad& first_bad = *test->standing->mutable_first_bad();
  first_bad.set_commit(bisection.culprit());
  first_bad.clear_last_good();
  first_bad.set_bisected(true);
  first_bad.set_subject(bisection.subject());
  first_bad.set_sweep(report.id());
  first_bad.set_created(report.summary().created());
  SaveStanding(database, test->number, *test->standing, 0);
}

std::vector<HistoryPoint> RecentPoints(Database& database, int64_t test,
                                       bool counts) {
  std::vector<HistoryPoint> points;
  for (auto row =
           database.Query("recent_points", test, counts, kStandingPoints);
       row.Next();) {
    points.push_back({row[0].getInt64(), row[1].getInt64(), row[2].getUInt(),
                      row[3].getUInt(), row[4].getDouble()});
  }
  return points;
}

}  // namespace

void AddToHistory(Database& database, int64_t sweep) {
  pb::SweepSpec spec;
  pb::Report report;
  int64_t created = 0;
  // A record that is corrupt must not hold up the rest of the transaction.
  if (auto row = database.Query("sweep_for_history", sweep);
      row.Next() && row.TryParse(1, spec) && row.TryParse(2, report)) {
    created = row[0].getInt64();
  } else {
    return;
  }
  const pb::Execution& execution = spec.execution();
  if (report.summary().state() != pb::Summary::finished || report.has_error() ||
      execution.arms().empty()) {
    return;
  }
  if (spec.has_comparison() || spec.has_gate())
    AddRows(database, execution, report, created);
  if (spec.has_bisect()) AddCulprit(database, execution.project(), report);
}

void FillHistory(Database& database) {
  for (auto row = database.Query("ended_sweeps"); row.Next();)
    AddToHistory(database, row[0].getInt64());
}

std::optional<KnownTest> FindKnownTest(Database& database, int64_t project,
                                       const std::string& name) {
  auto row = database.Query("history_test", project, name);
  if (!row.Next()) return std::nullopt;
  KnownTest test{row[0].getInt64()};
  if (!row[1].isNull()) row.Parse(1, test.standing.emplace());
  return test;
}

pb::TestHistory::Point LoadArm(Database& database, int64_t arm) {
  pb::TestHistory::Point point;
  if (auto row = database.Query("history_arm", arm); row.Next())
    row.Parse(0, point);
  return point;
}

pb::Standing WorkOutStanding(Database& database, const std::string& name,
                             const KnownTest& test) {
  std::vector<HistoryPoint> points = RecentPoints(database, test.number, true);
  const bool truncated = points.size() == kStandingPoints;
  if (points.empty()) points = RecentPoints(database, test.number, false);
  const pb::TestHistory::Point newest =
      LoadArm(database, points.empty() ? 0 : points.front().arm);
  auto [standing, rise] = Assess(std::move(points));
  standing.set_test(name);
  standing.set_newest(newest.created());
  standing.set_aside(newest.aside());
  if (test.standing && test.standing->has_first_bad())
    *standing.mutable_first_bad() = test.standing->first_bad();
  if (!rise || !standing.aside().empty()) return std::move(standing);
  const pb::TestHistory::Point bad = LoadArm(database, rise->first_bad);
  const pb::TestHistory::Point good = LoadArm(database, rise->last_good);
  pb::Standing::FirstBad& first_bad = *standing.mutable_first_bad();
  // Its points have left the window, and a later run of a good commit has not.
  const bool outlasts = truncated && good.created() <= first_bad.created() &&
                        first_bad.created() < bad.created();
  if (!outlasts &&
      (!first_bad.bisected() || first_bad.created() < bad.created())) {
    first_bad.Clear();
    first_bad.set_commit(bad.commit());
    first_bad.set_last_good(good.commit());
    first_bad.set_sweep(bad.sweep());
    first_bad.set_created(bad.created());
  }
  return std::move(standing);
}

}  // namespace reprise
