#include "coordinator/store/history.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/store/history_tables.h"
#include "coordinator/store/standing.h"
#include "coordinator/store/tokens.h"

namespace reprise {
namespace {

constexpr uint32_t kUsualLimit = 50;
constexpr uint32_t kMaxRanked = 500;
constexpr uint32_t kMaxPoints = 5'000;
constexpr size_t kMaxSearchBytes = 1'000;
// A test that has not run for this long before its project's newest sweep has
// probably been removed, and is ranked only when asked for.
constexpr int64_t kStaleSeconds = int64_t{30} * 24 * 3600;

struct Project {
  int64_t number = 0;
  uint32_t sweeps = 0;
  uint32_t tests = 0;
  int64_t newest = 0;
};

Project FindProject(Database& database, const pb::Token& token,
                    const std::string& name) {
  auto row = database.Query("history_project", name);
  if (!MaySee(token, name) || !row.Next()) return {};
  return {row[0].getInt64(), row[1].getUInt(), row[2].getUInt(),
          row[3].getInt64()};
}

int LimitOf(const pb::HistoryRequest& request, uint32_t most) {
  return static_cast<int>(
      request.limit() == 0 ? kUsualLimit : std::min(request.limit(), most));
}

pb::Standing StandingOf(Database& database, const std::string& name,
                        const KnownTest& test) {
  return test.standing ? *test.standing : WorkOutStanding(database, name, test);
}

pb::TestHistory::Point PointOf(Database& database, const Database::Rows& row) {
  pb::TestHistory::Point point = LoadArm(database, row[0].getInt64());
  point.set_passes(row[1].getUInt());
  point.set_failures(row[2].getUInt());
  point.set_skips(row[3].getUInt());
  SetPassRate(point);
  if (point.passes() > 0) {
    point.set_p50_seconds(row[4].getDouble());
    point.set_min_seconds(row[5].getDouble());
  }
  if (const int verdict = row[6].getInt(); pb::Row::Verdict_IsValid(verdict))
    point.set_verdict(static_cast<pb::Row::Verdict>(verdict));
  return point;
}

}  // namespace

History::History(Path data) : data_(std::move(data)) {}
History::~History() = default;

absl::Status History::Read(const std::function<void(Database&)>& queries) {
  const std::lock_guard lock(mutex_);
  if (!database_) {
    ASSIGN_OR_RETURN(database_, Database::Open(data_));
  }
  return database_->ReadTogether([&] { queries(*database_); });
}

absl::StatusOr<pb::ProjectList> History::Projects(
    const pb::Token& token, const pb::HistoryRequest& /*request*/) {
  pb::ProjectList list;
  RETURN_IF_ERROR(Read([&](Database& database) {
    for (auto row = database.Query("history_projects"); row.Next();) {
      if (!MaySee(token, row[0])) continue;
      pb::ProjectList::Project& project = *list.add_projects();
      project.set_name(row[0].getString());
      project.set_sweeps(row[1].getUInt());
      project.set_tests(row[2].getUInt());
      project.set_newest(Timestamp(absl::FromUnixSeconds(row[3].getInt64())));
    }
  }));
  return list;
}

absl::StatusOr<pb::Ranking> History::Rank(const pb::Token& token,
                                          const pb::HistoryRequest& request) {
  if (request.search().size() > kMaxSearchBytes)
    return Problem("the search is too long", "the limit is 1,000 bytes", "");
  pb::Ranking ranking;
  ranking.set_project(request.project());
  const bool asked = !request.test().empty() || !request.search().empty();
  const std::string prefix = request.test() == "." ? "" : request.test();
  const std::string pattern =
      "%" +
      absl::StrReplaceAll(request.search(),
                          {{"\\", "\\\\"}, {"%", "\\%"}, {"_", "\\_"}}) +
      "%";
  RETURN_IF_ERROR(Read([&](Database& database) {
    const Project project = FindProject(database, token, request.project());
    ranking.set_known_tests(project.tests);
    ranking.set_sweeps(project.sweeps);
    const auto take = [&](Database::Rows row) {
      while (!ranking.more() && row.Next()) {
        const std::string name = row[0];
        if (!Selects(request.test(), name)) continue;
        ranking.set_more(ranking.tests_size() == LimitOf(request, kMaxRanked));
        const auto test = FindKnownTest(database, project.number, name);
        if (test && !ranking.more())
          *ranking.add_tests() = StandingOf(database, name, *test);
      }
    };
    take(database.Query("troubled_tests", project.number, prefix, pattern,
                        asked ? 0 : project.newest - kStaleSeconds));
    if (asked)
      take(database.Query("untroubled_tests", project.number, prefix, pattern));
  }));
  return ranking;
}

absl::StatusOr<pb::TestHistory> History::Timeline(
    const pb::Token& token, const pb::HistoryRequest& request) {
  pb::TestHistory history;
  history.set_project(request.project());
  RETURN_IF_ERROR(Read([&](Database& database) {
    const auto test = FindKnownTest(
        database, FindProject(database, token, request.project()).number,
        request.test());
    if (!test) return;
    *history.mutable_standing() = StandingOf(database, request.test(), *test);
    for (auto row = database.Query("points", test->number);
         !history.more() && row.Next();) {
      history.set_more(history.points_size() == LimitOf(request, kMaxPoints));
      if (!history.more()) *history.add_points() = PointOf(database, row);
    }
  }));
  if (!history.has_standing()) {
    return Problem(request.test() + " has no history in " + request.project(),
                   "no finished sweep or gate has run a test of that name",
                   "look for it with `reprise history --search PART`",
                   absl::StatusCode::kNotFound);
  }
  std::reverse(history.mutable_points()->begin(),
               history.mutable_points()->end());
  return history;
}

}  // namespace reprise
