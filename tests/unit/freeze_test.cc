#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_replace.h"
#include "coordinator/strategies/review.h"
#include "review/freeze/day.h"
#include "review/freeze/freeze_file.h"

namespace reprise {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr absl::CivilDay kDay(2031, 3, 24);
constexpr const char* kFile = R"(# Ask first.
freezes:
  # The disk is slow.
  - test: a.py::test_a
    owner: "@disk"
    reason: waits
    expires: 2031-03-24  # Then we move.

# The end.
)";

std::string Edited(const std::string& from, const std::string& to) {
  return absl::StrReplaceAll(kFile, {{from, to}});
}

TEST(FreezeTest, ADateIsReadHoweverItIsWritten) {
  for (const char* text :
       {"2031-03-24", "2031/3/24", "20310324", "24.03.2031", "3/24/2031",
        "24 March 2031", "Mar 24th, 2031", "24-MAR-2031",
        "2031-03-24T23:00:00+02:00", "2031-03-24 00:00:00"}) {
    EXPECT_EQ(ParseDay(text).value_or(absl::CivilDay()), kDay) << text;
  }
  for (const char* text :
       {"03/04/2031", "2031-02-30", "24/03/31", "2031-03", "never"})
    EXPECT_FALSE(ParseDay(text).ok()) << text;
}

TEST(FreezeTest, ItHoldsThroughItsLastDay) {
  EXPECT_EQ(ParseFreezes(kFile, kDay - 15)->at(0).state(), pb::Freeze::active);
  EXPECT_EQ(ParseFreezes(kFile, kDay)->at(0).state(), pb::Freeze::expiring);
  EXPECT_EQ(ParseFreezes(kFile, kDay + 1)->at(0).state(), pb::Freeze::expired);
}

TEST(FreezeTest, AnyLineEndWillDo) {
  for (const char* end : {"\r\n", "\r"})
    EXPECT_EQ(ParseFreezes(Edited("\n", end), kDay)->at(0).line(), 4);
}

TEST(FreezeTest, AnErrorNamesItsLine) {
  const std::string entry =
      "  - {test: ./a.py::test_a, owner: b, reason: c, expires: 2031-01-01}";
  for (const auto& [from, to, line, cause] :
       std::vector<std::array<std::string, 4>>{
           {"\"@disk\"", "", "line 4", "no owner"},
           {"\"@disk\"", "@disk", "line 5", "quotes"},
           {"expires:", "#", "line 4", "no expires"},
           {"reason", "raeson", "line 6", "unknown key raeson"},
           {"reason", "owner", "line 6", "duplicate key"},
           {"2031-03-24", "03/04/2031", "line 7", "ambiguous"},
           {"# The end.", entry, "line 9", "line 4"},
           {"# The end.", "    max_p50_ratio: 1,5", "line 9", "1,5"},
           {"# The end.", "    waives: [flakey]", "line 9", "flakey"},
           {"freezes:", "freeze:", "line 2", "unknown key"}}) {
    EXPECT_THAT(
        std::string(ParseFreezes(Edited(from, to), kDay).status().message()),
        AllOf(HasSubstr(line), HasSubstr(cause)));
  }
}

TEST(FreezeTest, RenewingChangesOnlyWhatDiffers) {
  pb::Freeze freeze = ParseFreezes(kFile, kDay)->at(0);
  freeze.set_expires("2032-01-01");
  freeze.set_max_p50_ratio(2.5);
  EXPECT_EQ(WithFreeze(kFile, freeze).value(),
            Edited("2031-03-24  # Then we move.",
                   "2032-01-01  # Then we move.\n    max_p50_ratio: 2.5"));
}

TEST(FreezeTest, AnyTextSurvivesBeingAddedToAnyLayout) {
  const std::vector<std::string> pieces = {"\"", "'", "\\", ": ", " #",
                                           "\n", "é", "[",  "@",  "*"};
  std::mt19937 random(1);
  pb::Freeze freeze = ParseFreezes(kFile, kDay)->at(0);
  for (const std::string& text :
       {std::string(kFile), std::string(), std::string("freezes: []"),
        Edited("\n", "\r\n"), Edited("\n", "\r"), Edited("\n  ", "\n"),
        Edited("# The end.", "...")}) {
    for (int round = 0; round < 20; ++round) {
      std::string odd = "b.py::test[";
      for (int i = 0; i < 6; ++i) odd += pieces[random() % pieces.size()];
      freeze.set_test(odd + "]");
      const std::string edited = WithFreeze(text, freeze).value();
      EXPECT_EQ(ParseFreezes(edited, kDay)->back().test(), freeze.test());
      EXPECT_EQ(edited.starts_with("# Ask first."), text.starts_with('#'));
    }
  }
  EXPECT_FALSE(WithFreeze(R"({"freezes": []})", freeze).ok());
}

TEST(FreezeTest, ATestIsGoneOnlyIfTheTreeShowsIt) {
  const auto read = [](const std::string& path) -> std::optional<std::string> {
    if (path != "a.py") return std::nullopt;
    return "def test_a(x): pass";
  };
  for (const char* test :
       {"a.py::test_b", "b.py::test_a", "a.test.js::adds", "tests/old"})
    EXPECT_TRUE(IsGone(test, read)) << test;
  for (const char* test : {"a.py::test_a[1]", "make check", "tox",
                           "tests/unit::Cart.Adds", "com.shop.CartTest::total"})
    EXPECT_FALSE(IsGone(test, read)) << test;
}

TEST(ReviewTest, AHitInTestCodeIsASuspectOnlyForTheTestsThatItMayReach) {
  for (const auto& [test, file, suspects] :
       std::vector<std::tuple<std::string, std::string, int>>{
           {"a/test_a.py::test", "a/conftest.py", 1},
           {"a/test_a.py::test", "a/test_b.py", 0},
           {".::TestA", "a_test.go", 1},
           {"store::TestA", "a_test.go", 0},
           {"unit::Cart.Adds", "cart_test.cc", 1},
           {"make check", "a_test.go", 1}}) {
    pb::Report report;
    report.add_tests()->set_test(test);
    report.mutable_tests(0)->set_verdict(pb::Row::slower);
    pb::Hit& hit = *report.mutable_review()->add_hits();
    hit.set_rule("sleep");
    hit.set_class_("test-only");
    hit.set_file(file);
    ApplyReview(report);
    EXPECT_EQ(report.tests(0).suspects_size(), suspects) << test << " " << file;
  }
}

// The exit status for one test whose time has tripled.
int StatusOf(pb::Row::Verdict verdict, const std::string& more) {
  pb::Report report;
  pb::Row& row = *report.add_tests();
  row.set_test("a.py::test_a[1]");
  row.set_verdict(verdict);
  row.set_blocking(verdict != pb::Row::unsure);
  row.set_p50_ratio(3);
  row.mutable_head()->set_passes(1);
  *report.mutable_review()->add_freezes() =
      ParseFreezes(Edited("# The end.", "    " + more), kDay)->at(0);
  ApplyReview(report);
  return report.summary().exit_status();
}

TEST(FreezeTest, ItLiftsTimeWithinItsCapAndOtherVerdictsOnlyByName) {
  EXPECT_EQ(StatusOf(pb::Row::masked, ""), 0);
  EXPECT_EQ(StatusOf(pb::Row::slower, "max_p50_ratio: 3"), 0);
  EXPECT_EQ(StatusOf(pb::Row::slower, "max_p50_ratio: 2.9"), 1);
  EXPECT_EQ(StatusOf(pb::Row::flaky, ""), 1);
  EXPECT_EQ(StatusOf(pb::Row::flaky, "waives: Flaky"), 0);
  EXPECT_EQ(StatusOf(pb::Row::broken, "waives: [flaky]"), 1);
  EXPECT_EQ(StatusOf(pb::Row::unsure, ""), 3);
  EXPECT_EQ(StatusOf(pb::Row::unsure, "waives: [unsure]"), 0);
}

}  // namespace
}  // namespace reprise
