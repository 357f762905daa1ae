// Feeds the parsers of other programs' output, and of what people type, with
// damaged copies of real samples. The seeds are fixed; the sanitizer builds
// find what the assertions cannot.

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/runners/cargo/cargo_output.h"
#include "agent/runners/go/go_output.h"
#include "agent/runners/suite/cases.h"
#include "agent/runners/suite/output.h"
#include "cli/client/selectors.h"
#include "common/base/selector.h"
#include "common/base/test_choice.h"
#include "common/base/text.h"
#include "common/rpc/join.h"

namespace reprise {
namespace {

using Case = pb::TestCase;
using Texts = std::vector<std::string>;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

constexpr int kMutants = 3'000;

class FuzzTest : public ::testing::Test {
 protected:
  size_t Below(size_t end) { return random_() % end; }

  // One of the samples, after one to four changes.
  std::string Mutant(const Texts& samples) {
    static const Texts kPieces = {
        ":",     "::",   "/",        "../",        "[",
        "(",     "\\",   "\"",       "\n",         "\r",
        "<",     "&#0;", "-",        "*",          "nan",
        "1e999", "\xff", "\xe2\x82", "2147483647", std::string(1, '\0')};
    std::string text = samples[Below(samples.size())];
    for (size_t changes = 1 + Below(4); changes > 0; --changes) {
      const size_t at = Below(text.size() + 1);
      const std::string& other = samples[Below(samples.size())];
      switch (Below(5)) {
        case 0:
          text.erase(at, 1 + Below(8));
          break;
        case 1:
          text.replace(at, 1, 1, static_cast<char>(Below(256)));
          break;
        case 2:
          text.insert(at, kPieces[Below(kPieces.size())]);
          break;
        case 3: {
          const size_t from = Below(other.size());
          text.insert(at, other, from, Below(80));
          break;
        }
        default:
          text.resize(at);
      }
    }
    return text;
  }

  // Stops at the first mutant that fails, and shows it.
  void ForMutants(const Texts& samples, const auto& check) {
    for (int count = 0; count < kMutants && !HasFailure(); ++count) {
      const std::string text = Mutant(samples);
      SCOPED_TRACE(absl::CHexEscape(text));
      check(text);
    }
  }

  // As a pipe gives it: in parts of any size.
  Texts LinesWith(const std::string& mark, absl::string_view output) {
    Texts lines;
    LineKeeper keeper(mark, lines);
    while (!output.empty()) {
      const size_t size = 1 + Below(output.size());
      keeper.Add(output.substr(0, size));
      output.remove_prefix(size);
    }
    return lines;
  }

 private:
  std::mt19937 random_{1};
};

const char* const kGo = R"(=== RUN   TestTable
=== RUN   TestTable/a+b_(c)
no newline=== RUN   TestTable/ab
    a_test.go:7: got 0xc000012345 after 1.5ms
        and more
--- FAIL: TestTable (0.00s)
    --- PASS: TestTable/a+b_(c) (0.00s)
    --- FAIL: TestTable/ab (0.01s)
no newline--- SKIP: TestOff (0.00s)
FAIL
)";

const char* const kRustPass = R"(
running 1 test
test tests::one ... no newlineok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 2 filtered out; finished in 0.00s
)";

const char* const kRustFailure = R"(
running 1 test
thread 'tests::one' (77) panicked at src/lib.rs:4:30:
assertion `left == right` failed
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 2 filtered out; finished in 0.00s
)";

TEST_F(FuzzTest, KeptLinesDoNotDependOnHowOutputArrives) {
  ForMutants({kGo, kRustFailure}, [&](const std::string& text) {
    Texts whole = absl::StrSplit(text, '\n');
    whole.pop_back();
    std::erase_if(whole, [](const std::string& line) {
      return !absl::StrContains(line, "--- ");
    });
    EXPECT_EQ(LinesWith("--- ", text), whole);
    EXPECT_LE(Summarise(text).size(), 300);
    EXPECT_THAT(Summarise(text), Not(HasSubstr("\n")));
  });
}

TEST_F(FuzzTest, AGoTestPassesOnlyByItsOwnLine) {
  ASSERT_THAT(ReadGoOutcomes(LinesWith("--- ", kGo)),
              ElementsAre(Pair("TestOff", Case::SKIPPED),
                          Pair("TestTable", Case::FAILED),
                          Pair("TestTable/a+b_(c)", Case::PASSED),
                          Pair("TestTable/ab", Case::FAILED)));
  ForMutants({kGo}, [&](const std::string& text) {
    for (const auto& [name, outcome] :
         ReadGoOutcomes(LinesWith("--- ", text))) {
      if (outcome != Case::PASSED) continue;
      EXPECT_THAT(text, HasSubstr(absl::StrCat("--- PASS: ", name, " (")));
    }
    EXPECT_THAT(text, HasSubstr(GoReason(text)));
  });
}

TEST_F(FuzzTest, ARustTestPassesOnlyByACleanSummary) {
  const auto outcome = [&](const std::string& text) {
    return ReadCargoWord(LinesWith(kCargoSummary, text), text)
        .value_or(Case())
        .outcome();
  };
  ASSERT_EQ(outcome(kRustPass), Case::PASSED);
  ASSERT_EQ(outcome(kRustFailure), Case::FAILED);
  ForMutants({kRustPass, kRustFailure}, [&](const std::string& text) {
    if (outcome(text) != Case::PASSED) return;
    EXPECT_THAT(
        LinesWith(kCargoSummary, text).back(),
        ::testing::ContainsRegex("^[^;]*[1-9][0-9]* passed; 0+ failed"));
  });
}

// Each test that a report lists can be sent, and has a word and a time.
void ExpectUsable(const pb::TestCases& report) {
  pb::TestCases copy;
  EXPECT_TRUE(copy.ParseFromString(report.SerializeAsString()));
  const Words words(report);
  for (const pb::Test& test : TestsOf(report, report, NameOf).tests) {
    const std::optional<Case> word = words.On(test.name());
    EXPECT_TRUE(word.has_value());
    EXPECT_GT(TimeOf(word.value_or(Case()), 1), 0);
    EXPECT_TRUE(Selects(test.name(), test.name()));
  }
}

TEST_F(FuzzTest, JunitXmlIsUsableOrRefused) {
  const Texts samples = {
      R"(<?xml version="1.0" encoding="UTF-8"?><testsuites><testsuite name="It">
<testcase name="A/0" file="a.cc" status="run" result="skipped" time="0." classname="It"/>
<testcase name="B" time="0.001"><failure message="a.cc:3&#x0A;no"><![CDATA[a.cc:3]]></failure>
</testcase></testsuite></testsuites>)",
      R"(<testsuite><testcase name="total[1]" classname="shop.Cart" time="1,200.5">
<flakyFailure message="late"/></testcase><testcase name="x"><skipped/></testcase></testsuite>)"};
  int read = 0;
  ForMutants(samples, [&](const std::string& text) {
    pb::TestCases report;
    if (!ParseJunit(text, report).ok()) {
      EXPECT_THAT(report.cases(), ::testing::IsEmpty());
    }
    read += report.cases_size();
    for (const Case& test : report.cases()) {
      EXPECT_EQ(test.titles_size(), 1);
      EXPECT_TRUE(std::isfinite(test.seconds()) && test.seconds() >= 0);
    }
    ExpectUsable(report);
  });
  EXPECT_GT(read, kMutants / 10);
}

TEST_F(FuzzTest, AReportersJsonIsUsableOrRefused) {
  int read = 0;
  ForMutants(
      {R"({"cases":[{"group":"/tree/list.test.js","titles":["List","sorts its rows"],
"outcome":"PASSED","message":"","retries":0,"seconds":0.0012},{"group":"/tree/b.test.js",
"outcome":"FAILED","message":"SyntaxError: Unexpected token (2:1)\n    at parse"}]})"},
      [&](const std::string& text) {
        pb::TestCases report;
        if (!ParseJson(text, report).ok()) return;
        ++read;
        ExpectUsable(report);
      });
  EXPECT_GT(read, kMutants / 100);
}

const Texts& Selectors() {
  static const Texts kSelectors = {"tests/test_a.py::TestA::test_b[1-x::y]",
                                   "tests/unit::Small/Each.IsOdd/0",
                                   "store::TestCompact/empty_log",
                                   "ui/list.test.js::List:::hover",
                                   "::A.*:B.?-*.Slow",
                                   "::None|Table/^[a/]$"};
  return kSelectors;
}

TEST_F(FuzzTest, AnIdChoosesItsTestUnderEveryRunner) {
  pb::Execution execution;
  for (const char* runner : {"cargo", "go", "gtest", "jest", "junit", "vitest"})
    execution.add_suites()->set_runner(runner);
  ForMutants(Selectors(), [&](const std::string& selector) {
    pb::Test test;
    test.set_suite(Below(execution.suites_size()));
    test.set_name("f" + Mutant(Selectors()));
    const TestChoice any(execution, std::array{selector});
    const bool chosen = any.Has(test);
    EXPECT_EQ(any.Unmatched().empty(), chosen);
    const TestChoice own(execution, std::array{selector, test.name()});
    EXPECT_TRUE(own.Has(test));
    EXPECT_TRUE(own.MayHaveUnder(test.name(), test.suite()));
  });
}

TEST_F(FuzzTest, NoSelectorLeadsOutOfTheRepository) {
  ForMutants(Selectors(), [&](const std::string& selector) {
    const auto found =
        FromRoot(selector, "/no/such/root", "sub", [](const std::string& path) {
          EXPECT_FALSE(absl::StartsWith(path, "/") || IsWithin(path, ".."));
          return true;
        });
    if (found.ok()) return;
    EXPECT_THAT(std::string(found.status().message()),
                HasSubstr("nothing matches"));
  });
}

TEST_F(FuzzTest, AJoinStringIsReadExactlyOrRefusedUnseen) {
  const std::string secret = "0123456789abcdefghijklmnopqrs-_A";
  const std::string pin(43, 'p');
  int read = 0;
  ForMutants({Join{"fleet.example.org:7420", pin, secret}.ToString(),
              "'" + Join{"[::1]:1", pin, secret}.ToString() + "'\r\n"},
             [&](const std::string& text) {
               const absl::StatusOr<Join> join = Join::Parse(text);
               if (!join.ok()) {
                 EXPECT_THAT(join.status().ToString(),
                             Not(HasSubstr(secret.substr(0, 8))));
                 return;
               }
               ++read;
               EXPECT_THAT(text, HasSubstr(join->ToString()));
               EXPECT_EQ(PrintableLine(join->address), join->address);
               EXPECT_EQ(join->secret.size(), secret.size());
               EXPECT_EQ(join->pin.size(), pin.size());
             });
  EXPECT_GT(read, kMutants / 200);
}

}  // namespace
}  // namespace reprise
