#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "coordinator/nightly/changes.h"
#include "coordinator/nightly/cron.h"
#include "coordinator/nightly/options.h"
#include "coordinator/nightly/repositories.h"

namespace reprise {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Texts = std::vector<std::string>;

// The next three times, in UTC.
Texts Coming(const std::string& text, const std::string& zone,
             absl::CivilHour from) {
  const Cron cron = *Cron::Parse(text, zone);
  Texts times;
  for (absl::Time time = absl::FromCivil(from, absl::UTCTimeZone());
       times.size() < 3;) {
    time = cron.Next(time);
    times.push_back(
        absl::FormatTime("%y-%m-%d %H:%M", time, absl::UTCTimeZone()));
  }
  return times;
}

TEST(CronTest, SkippedTimeComesAsTheClocksJump) {
  EXPECT_THAT(
      Coming("30 2 * * *", "Europe/Berlin", absl::CivilHour(2025, 3, 29, 0)),
      ElementsAre("25-03-29 01:30", "25-03-30 01:00", "25-03-31 00:30"));
}

TEST(CronTest, RepeatedTimeComesOnce) {
  EXPECT_THAT(
      Coming("02:30", "Europe/Berlin", absl::CivilHour(2025, 10, 25, 0)),
      ElementsAre("25-10-25 00:30", "25-10-26 00:30", "25-10-27 01:30"));
}

TEST(CronTest, ReadsTheFormsOfACrontab) {
  const absl::CivilHour friday(2025, 1, 3, 12);
  EXPECT_THAT(
      Coming(" 0  0 * *\tSAT-Sun ", "UTC", friday),
      ElementsAre("25-01-04 00:00", "25-01-05 00:00", "25-01-11 00:00"));
  EXPECT_THAT(
      Coming("0 0 7 * 7", "UTC", friday),
      ElementsAre("25-01-05 00:00", "25-01-07 00:00", "25-01-12 00:00"));
  EXPECT_THAT(
      Coming("5,10-50/30 */12 * jan *", "UTC", friday),
      ElementsAre("25-01-03 12:05", "25-01-03 12:10", "25-01-03 12:40"));
  EXPECT_THAT(
      Coming("0 0 29 2 *", "UTC", friday),
      ElementsAre("28-02-29 00:00", "32-02-29 00:00", "36-02-29 00:00"));
  EXPECT_EQ(Coming("@Weekly", "UTC", friday),
            Coming("0 0 * * 0", "UTC", friday));
}

TEST(CronTest, RefusesWhatIsNoTime) {
  for (const char* text :
       {"", "* * * *", "0 0 0 * * *", "60 * * * *", "0 0 0 * *", "5-1 * * * *",
        "*/0 * * * *", "0 0 30 2 *", "0 0 * * mo", "1,,2 * * * *", "24:00"}) {
    EXPECT_FALSE(Cron::Parse(text, "UTC").ok()) << text;
  }
  for (const char* zone :
       {"", "Mars/Olympus", "localtime", "/etc/localtime", "Etc/../UTC"})
    EXPECT_FALSE(Cron::Parse("@daily", zone).ok()) << zone;
}

TEST(CronTest, DailyTimeComesOnceEachDayInAnyZone) {
  std::mt19937 random(1);
  for (const char* zone :
       {"America/Sao_Paulo", "Australia/Lord_Howe", "America/New_York"}) {
    for (int hour = 0; hour < 4; ++hour) {
      const Cron cron =
          *Cron::Parse(absl::StrCat(random() % 60, " ", hour, " * * *"), zone);
      absl::Time time = cron.Next(absl::FromUnixSeconds(1'480'000'000));
      for (int day = 0; day < 400; ++day) {
        const absl::CivilDay before = absl::ToCivilDay(time, cron.zone());
        time = cron.Next(time);
        ASSERT_EQ(absl::ToCivilDay(time, cron.zone()), before + 1) << zone;
      }
    }
  }
}

TEST(RepositoriesTest, OnlyPlainTransportsAreFetched) {
  for (const char* url :
       {"https://example.org/team/shop.git", "ssh://git@example.org:22/shop",
        "git@example.org:team/shop", "/srv/the café", "file:///srv/shop"}) {
    EXPECT_TRUE(CheckRepository(url).ok()) << url;
  }
  for (const char* url :
       {"ext::true", "--upload-pack=true", "ssh://-v/shop", "-v:shop",
        "../shop", "example.org:-v", "ftp://example.org/shop", "/srv/a\nb",
        "https://secret@example.org/shop",
        "ssh://me:secret@example.org/shop"}) {
    EXPECT_FALSE(CheckRepository(url).ok()) << url;
  }
}

TEST(RepositoriesTest, PatternCoversNothingOutsideIt) {
  EXPECT_TRUE(
      Covers("https://example.org/shop", "https://example.org/shop.git"));
  EXPECT_FALSE(Covers("https://example.org/shop", "https://example.org/shop2"));
  EXPECT_TRUE(Covers("/srv/team/*", "/srv/team/a/b.git"));
  for (const char* url : {"/srv/team2/a", "/srv/team/a/../../b",
                          "/srv/team/a/%2e%2e/b", "/srv/team/"})
    EXPECT_FALSE(Covers("/srv/team/*", url)) << url;
  EXPECT_EQ(ResolveSubmodule("git@example.org:shop.git", "../lib.git"),
            "git@example.org:lib.git");
  EXPECT_EQ(ResolveSubmodule("/srv/team/shop/", "../../lib"), "/srv/lib");
}

TEST(OptionsTest, SettingsKeepOnlyWhatActsOnAgents) {
  Texts notes;
  const std::string safe = *SafeSettings(
      "runs = 7\nlocal = true\npython = '/opt/python'\nenv = ['A=1', 'HOME']\n"
      "include = ['x']\n'classifier' = 'y'\nsetup-inputs = ['z']\nproject = "
      "'shop'",
      "shop", notes);
  EXPECT_THAT(safe, AllOf(HasSubstr("runs = 7"), HasSubstr("A=1"),
                          HasSubstr("setup-inputs")));
  for (const char* word : {"local", "python", "HOME", "include", "classifier"})
    EXPECT_THAT(safe, Not(HasSubstr(word)));
  EXPECT_THAT(notes, ElementsAre(HasSubstr(": env = HOME, include, python")));
}

class ChangesTest : public ::testing::Test {
 protected:
  static Texts Kinds(const Changes& changes) {
    Texts kinds;
    for (const pb::Change& change : changes)
      kinds.push_back(pb::Change::Kind_Name(change.kind()));
    return kinds;
  }

  // A night of 20 runs of one test.
  Texts Night(uint32_t failures,
              pb::Row::Verdict verdict = pb::Row::inherited) {
    pb::Report report;
    pb::Row& row = *report.add_tests();
    row.set_test(test_);
    row.mutable_base()->set_runs(20);
    row.set_verdict(verdict);
    row.set_blocking(verdict < pb::Row::unsure);
    row.mutable_head()->set_runs(20);
    row.mutable_head()->set_passes(20 - failures);
    row.mutable_head()->set_failures(failures);
    return Kinds(CompareTests(report, night_, fixed_base_, memory_));
  }

  std::string test_ = "t";
  pb::Night night_;
  bool fixed_base_ = false;
  pb::ScheduleMemory memory_;
};

TEST_F(ChangesTest, EachChangeIsToldOnce) {
  EXPECT_THAT(Night(0), IsEmpty());
  EXPECT_THAT(Night(10), ElementsAre("flaky"));
  EXPECT_THAT(Night(8), IsEmpty());
  EXPECT_THAT(Night(20), ElementsAre("broken"));
  EXPECT_THAT(Night(20), IsEmpty());
  EXPECT_THAT(Night(0), ElementsAre("recovered"));
  EXPECT_THAT(Night(0), IsEmpty());
}

TEST_F(ChangesTest, RareFailureRecoversOnlyAfterManyCleanNights) {
  EXPECT_THAT(Night(1), ElementsAre("flaky"));
  for (int night = 0; night < 5; ++night) EXPECT_THAT(Night(0), IsEmpty());
  EXPECT_THAT(Night(0), ElementsAre("recovered"));
}

TEST_F(ChangesTest, SteadyFlakinessMakesLittleNoiseInAYear) {
  std::mt19937 random(1);
  for (const double rate : {0.02, 0.05, 0.2, 0.5, 0.95}) {
    size_t told = 0;
    for (int year = 0; year < 20; ++year) {
      memory_.Clear();
      for (int night = 0; night < 365; ++night)
        told += Night(std::binomial_distribution<uint32_t>(20, rate)(random))
                    .size();
    }
    EXPECT_LE(told, 20 * 4) << rate;
  }
}

TEST_F(ChangesTest, SlowdownLastsUntilItIsUndone) {
  EXPECT_THAT(Night(0, pb::Row::slower), ElementsAre("slower"));
  EXPECT_THAT(Night(0, pb::Row::ok), IsEmpty());
  EXPECT_THAT(Night(0, pb::Row::slower), ElementsAre("slower"));
  EXPECT_THAT(Night(0, pb::Row::faster), ElementsAre("recovered"));
  fixed_base_ = true;
  EXPECT_THAT(Night(0, pb::Row::slower), ElementsAre("slower"));
  EXPECT_THAT(Night(0, pb::Row::slower), IsEmpty());
  EXPECT_THAT(Night(0, pb::Row::ok), ElementsAre("recovered"));
}

TEST_F(ChangesTest, FlakyTestCanAlsoBecomeSlower) {
  EXPECT_THAT(Night(10), ElementsAre("flaky"));
  EXPECT_THAT(Night(10, pb::Row::slower), ElementsAre("slower"));
  EXPECT_THAT(Night(10), IsEmpty());
}

TEST_F(ChangesTest, FindingsOutlastAFileThatCannotBeCollected) {
  for (const std::string holder : {"a/b.py", "."}) {
    memory_.Clear();
    test_ = "a/b.py::t";
    EXPECT_THAT(Night(10), ElementsAre("flaky"));
    test_ = holder;
    EXPECT_THAT(Night(20), ElementsAre("broken"));
    test_ = "a/b.py::t";
    EXPECT_THAT(Night(10), ElementsAre("recovered"));
    ASSERT_EQ(memory_.findings_size(), 1);
    EXPECT_EQ(memory_.findings(0).test(), test_);
  }
}

TEST_F(ChangesTest, CommitIsNeverSlowerThanItself) {
  night_.set_base("a");
  night_.set_commit("a");
  EXPECT_THAT(Night(0, pb::Row::slower), IsEmpty());
}

TEST_F(ChangesTest, MaskingIsNoRecovery) {
  EXPECT_THAT(Night(10), ElementsAre("flaky"));
  EXPECT_THAT(Night(0, pb::Row::masked), ElementsAre("masked"));
  EXPECT_THAT(Night(0, pb::Row::ok), IsEmpty());
}

TEST_F(ChangesTest, FreezeIsToldAWeekAheadAndWhenItHasExpired) {
  std::vector<pb::Freeze> freezes(1);
  freezes[0].set_expires("2030-01-10");
  Texts told;
  for (int day = 1; day < 20; ++day) {
    for (const std::string& kind :
         Kinds(CompareFreezes(freezes, absl::CivilDay(2030, 1, day), memory_)))
      told.push_back(absl::StrCat(day, " ", kind));
  }
  EXPECT_THAT(told, ElementsAre("3 freeze_expiring", "11 freeze_expired"));
}

TEST_F(ChangesTest, SameErrorIsToldOnceADay) {
  const auto at = [&](int hour, const std::string& error) {
    return Kinds(
        CompareErrors(error, absl::UnixEpoch() + absl::Hours(hour), memory_));
  };
  EXPECT_THAT(at(100, ""), IsEmpty());
  EXPECT_THAT(at(101, "no fetch\nlog 1"), ElementsAre("could_not_run"));
  EXPECT_THAT(at(102, "on two: no fetch\nlog 2"), IsEmpty());
  EXPECT_THAT(at(125, "no fetch"), ElementsAre("could_not_run"));
  EXPECT_THAT(at(126, ""), ElementsAre("runs_again"));
}

}  // namespace
}  // namespace reprise
