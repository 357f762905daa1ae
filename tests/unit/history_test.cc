#include "coordinator/store/history.h"

#include <gmock/gmock.h>

#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/embedded.h"
#include "common/base/text.h"
#include "coordinator/store/database.h"
#include "coordinator/store/standing.h"
#include "coordinator/store/store.h"
#include "coordinator/store/tokens.h"

namespace reprise {

EmbeddedFiles SqlFiles();

namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Failures in 20 runs, by test.
using Failures = std::map<std::string, uint32_t>;

std::string Id(const std::string& commit) {
  return absl::BytesToHexString(commit);
}

class HistoryTest : public ::testing::Test {
 protected:
  static pb::SweepSpec GateOn(const std::string& commit) {
    pb::SweepSpec spec;
    spec.mutable_gate();
    spec.mutable_execution()->set_project("shop");
    spec.mutable_execution()->add_arms()->mutable_source()->set_commit(commit);
    return spec;
  }

  pb::Report ReportOf(const Failures& failures) {
    pb::Report report;
    report.set_id(absl::StrCat("s", ++sweeps_));
    report.mutable_summary()->set_state(pb::Summary::finished);
    report.mutable_summary()->set_created(
        Timestamp(absl::FromUnixSeconds(++now_)));
    for (const auto& [test, count] : failures) {
      pb::Row& row = *report.add_tests();
      row.set_test(test);
      row.mutable_head()->set_runs(20);
      row.mutable_head()->set_passes(20 - count);
      row.mutable_head()->set_failures(count);
    }
    return report;
  }

  void End(const pb::SweepSpec& spec, const pb::Report& report) {
    const auto store = *Store::Open(folder_.path());
    store->EndSweep(*store->AddSweep(report.id(), spec, report.summary(), now_),
                    report);
    ASSERT_TRUE(store->Flush().ok());
  }

  void Gate(const std::string& commit, const Failures& failures) {
    End(GateOn(commit), ReportOf(failures));
  }

  static pb::HistoryRequest Request(const std::string& test,
                                    const std::string& search = "") {
    pb::HistoryRequest request;
    request.set_project("shop");
    request.set_test(test);
    request.set_search(search);
    return request;
  }

  std::vector<std::string> Ranked(const std::string& test = "",
                                  const std::string& search = "") {
    const pb::Ranking ranking = *history_.Rank(token_, Request(test, search));
    std::vector<std::string> names;
    for (const pb::Standing& it : ranking.tests()) names.push_back(it.test());
    return names;
  }

  pb::Standing StandingOf(const std::string& test) {
    return history_.Timeline(token_, Request(test))->standing();
  }

  TempFolder folder_ = *TempFolder::Make(SystemTempFolder(), "history-test-");
  History history_{folder_.path()};
  pb::Token token_;
  int sweeps_ = 0;
  int64_t now_ = 1'700'000'000;
};

TEST_F(HistoryTest, RanksTheFlakiestFirstAndTheBrokenLast) {
  Gate("a", {{"rare", 1}, {"coin", 10}, {"broken", 20}, {"sound", 0}});
  EXPECT_THAT(Ranked(), ElementsAre("coin", "rare", "broken"));
  EXPECT_THAT(Ranked("."), ElementsAre("coin", "rare", "broken", "sound"));
  EXPECT_EQ(StandingOf("broken").state(), pb::Standing::broken);
  EXPECT_NEAR(StandingOf("coin").pass_rate_interval().low(), 0.2993, 1e-4);
  EXPECT_NEAR(StandingOf("sound").pass_rate_interval().low(), 0.8389, 1e-4);
}

TEST_F(HistoryTest, SelectsByFileAndSearchesLiterally) {
  Gate("a", {{"t/a.py::x_1", 0}, {"t/a.py::xy1", 0}, {"t/a.pyc::Z%", 3}});
  EXPECT_THAT(Ranked("t/a.py"), ElementsAre("t/a.py::x_1", "t/a.py::xy1"));
  EXPECT_THAT(Ranked("", "x_"), ElementsAre("t/a.py::x_1"));
  EXPECT_THAT(Ranked("", "z%"), ElementsAre("t/a.pyc::Z%"));
}

TEST_F(HistoryTest, NamesTheFirstBadCommitUntilTheTestRecovers) {
  Gate("a", {{"t", 0}});
  Gate("b", {{"t", 0}});
  Gate("c", {{"t", 9}});
  // A later run of an old commit is no recovery.
  Gate("a", {{"t", 0}});
  EXPECT_EQ(StandingOf("t").first_bad().commit(), Id("c"));
  EXPECT_EQ(StandingOf("t").first_bad().last_good(), Id("b"));
  EXPECT_EQ(StandingOf("t").pass_rate(), 0.55);
  for (int night = 0; night < kStandingPoints; ++night)
    Gate(absl::StrCat("d", night), {{"t", 9}});
  EXPECT_EQ(StandingOf("t").first_bad().commit(), Id("c"));
  Gate("e", {{"t", 0}});
  EXPECT_EQ(StandingOf("t").state(), pb::Standing::passing);
  EXPECT_FALSE(StandingOf("t").has_first_bad());
  EXPECT_THAT(Ranked(), IsEmpty());
}

TEST_F(HistoryTest, BisectionSharpensTheFirstBadCommitAndAddsNoPoints) {
  Gate("a", {{"t", 0}});
  Gate("z", {{"t", 12}});
  pb::SweepSpec spec = GateOn("z");
  spec.mutable_bisect();
  pb::Report report = ReportOf({{"t", 20}});
  report.mutable_bisection()->set_test("t");
  report.mutable_bisection()->set_culprit("m");
  End(spec, report);
  Gate("z", {{"t", 10}});
  EXPECT_EQ(StandingOf("t").first_bad().commit(), "m");
  EXPECT_EQ(StandingOf("t").failures(), 22);
}

TEST_F(HistoryTest, CancelledSweepsAndUncommittedWorkDoNotCount) {
  pb::Report cancelled = ReportOf({{"t", 5}});
  cancelled.mutable_summary()->set_state(pb::Summary::cancelled);
  End(GateOn("a"), cancelled);
  Gate("a", {{"t", 0}});
  pb::SweepSpec edited = GateOn("a");
  edited.mutable_execution()->mutable_arms(0)->set_label("work tree");
  edited.mutable_execution()->mutable_arms(0)->mutable_source()->set_tree(
      "edited");
  End(edited, ReportOf({{"t", 5}, {"new", 5}}));
  EXPECT_THAT(Ranked(), ElementsAre("new"));
  EXPECT_EQ(StandingOf("new").aside(), "uncommitted");
  const pb::TestHistory history = *history_.Timeline(token_, Request("t"));
  ASSERT_EQ(history.points_size(), 2);
  EXPECT_EQ(history.points(1).aside(), "uncommitted");
}

TEST_F(HistoryTest, TestThatNoLongerRunsLeavesTheRanking) {
  Gate("a", {{"gone", 5}, {"kept", 5}});
  now_ += int64_t{31} * 24 * 3600;
  Gate("b", {{"kept", 5}});
  EXPECT_THAT(Ranked(), ElementsAre("kept"));
  EXPECT_THAT(Ranked("gone"), ElementsAre("gone"));
}

TEST_F(HistoryTest, FileLeavesTheRankingOnceItIsCollected) {
  Gate("a", {{"t/a.py", 20}, {"t/b.py", 20}});
  Gate("b", {{"t/a.py::x", 0}, {"t/b.py", 20}});
  EXPECT_THAT(Ranked(), ElementsAre("t/b.py"));
}

TEST_F(HistoryTest, ProposedChangesDoNotCountWhereAScheduleRuns) {
  pb::SweepSpec night = GateOn("main");
  night.mutable_execution()->set_submitter(ScheduleTokenName("n", "1"));
  pb::Report report = ReportOf({{"flaky", 10}, {"sound", 0}});
  report.mutable_summary()->set_schedule("n");
  End(night, report);
  Gate("branch", {{"flaky", 0}, {"sound", 20}});
  EXPECT_THAT(Ranked(), ElementsAre("flaky"));
  now_ += int64_t{31} * 24 * 3600;
  Gate("later", {{"flaky", 0}, {"sound", 20}});
  EXPECT_THAT(Ranked(), ElementsAre("sound"));
}

TEST_F(HistoryTest, TokenSeesOnlyItsProjects) {
  Gate("a", {{"t", 5}});
  token_.add_projects("docs");
  EXPECT_THAT(Ranked(), IsEmpty());
  EXPECT_THAT(history_.Projects(token_, {})->projects(), IsEmpty());
  EXPECT_TRUE(
      absl::IsNotFound(history_.Timeline(token_, Request("t")).status()));
}

TEST_F(HistoryTest, StoreOfTheFirstFormatKeepsItsSweepsAndGainsTheirHistory) {
  {
    SQLite::Database old(Database::FileIn(folder_.path()).string(),
                         SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    old.exec(std::string(SqlFiles().at("schema_1.sql")));
    old.exec("PRAGMA user_version = 1");
    for (const std::string& report :
         {ReportOf({{"t", 0}}).SerializeAsString(), std::string("\xff corrupt"),
          ReportOf({{"t", 12}}).SerializeAsString()}) {
      const std::string commit = absl::StrCat("c", old.getLastInsertRowid());
      old.exec(absl::StrCat(
          "INSERT INTO sweeps (id, project, submitter, created, running, "
          "summary) VALUES ('",
          commit,
          "', 'shop', 'ci', 1, 0, x''); INSERT INTO documents VALUES "
          "(last_insert_rowid(), x'",
          Id(GateOn(commit).SerializeAsString()), "', NULL, x'", Id(report),
          "')"));
    }
  }
  EXPECT_EQ(StandingOf("t").first_bad().commit(), Id("c2"));
  const auto store = *Store::Open(folder_.path());
  EXPECT_EQ(store->List(9, [](const auto&) { return true; })->sweeps_size(), 3);
  EXPECT_EQ(store->LoadReport(3)->tests(0).head().failures(), 12);
  while (*store->Prune({.max_age_seconds = 0}, now_)) {
  }
  EXPECT_EQ(history_.Timeline(token_, Request("t"))->points_size(), 2);
}

// Commits of 20 runs each, which fail at `before` and from `at` on at `after`.
Assessment Simulate(std::mt19937& random, double before, int at, double after) {
  std::vector<HistoryPoint> points;
  for (int commit = 0; commit < 40; ++commit) {
    const uint32_t failures = std::binomial_distribution<uint32_t>(
        20, commit < at ? before : after)(random);
    points.push_back({commit, commit, 20 - failures, failures});
  }
  return Assess(points);
}

TEST(StandingTest, SteadyFlakinessSeldomBlamesACommit) {
  std::mt19937 random(1);
  for (const double rate : {0.01, 0.1, 0.5}) {
    int blamed = 0;
    for (int trial = 0; trial < 400; ++trial)
      blamed += Simulate(random, rate, 0, rate).rise ? 1 : 0;
    EXPECT_LE(blamed, 10) << rate;
  }
}

TEST(StandingTest, RiseIsPlacedAtItsCommit) {
  std::mt19937 random(2);
  int right = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const int at = 5 + trial % 30;
    const auto rise = Simulate(random, 0, at, 0.25).rise;
    right += rise && rise->first_bad == at ? 1 : 0;
  }
  EXPECT_GE(right, 380);
}

}  // namespace
}  // namespace reprise
