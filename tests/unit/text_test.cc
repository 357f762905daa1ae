#include "common/base/text.h"

#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_replace.h"
#include "agent/exec/capture.h"
#include "common/base/filters.h"
#include "common/base/selector.h"
#include "common/process/process.h"
#include "common/report/render.h"
#include "common/rpc/join.h"

namespace reprise {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string Draw(std::mt19937& random, absl::string_view alphabet,
                 size_t longest) {
  std::string text(random() % longest, ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

TEST(TextTest, ControlCharactersAndBadBytesCannotReachATerminal) {
  EXPECT_EQ(Printable("a\x1b[31m\xff\tcaf\xc3\xa9\xc2\x9b\n"),
            "a\\x1b[31m?\tcaf\xc3\xa9\\x9b\n");
  EXPECT_EQ(PrintableLine("a\nb"), "a\\nb");
  EXPECT_EQ(ValidUtf8("\xed\xa0\x80\xc3"), "????");
}

TEST(TextTest, AShellReadsAShellLineBackAsItsWords) {
  std::mt19937 random(1);
  std::vector<std::string> words = {"printf", "%s|"};
  std::string expected;
  for (int i = 0; i < 300; ++i)
    expected += words.emplace_back(Draw(random, "a '\"$`\\\n*;#~", 6)) + "|";
  EXPECT_EQ(RunTool({{"sh", "-c", ShellLine(words)}})->out, expected);
}

TEST(TextTest, AmountsAreReadAsPeopleWriteThem) {
  EXPECT_EQ(*ParseSeconds("90"), 90);
  EXPECT_EQ(*ParseSeconds("1h 30min"), 5'400);
  EXPECT_EQ(*ParseSeconds("90 days"), 90 * 86'400);
  EXPECT_EQ(*ParseSeconds("2 hours 1 minute 5 secs"), 7'265);
  EXPECT_EQ(*ParseSeconds("7D"), 604'800);
  EXPECT_DOUBLE_EQ(*ParsePercent("1.5%"), 0.015);
  EXPECT_EQ(*ParseBytes("1.5 GiB"), 3U << 29);
  for (const char* bad : {"", "0", "-1", "nan", "inf", "soon", "5x", "2 weeks",
                          "1 month", "1d12"}) {
    EXPECT_FALSE(ParseSeconds(bad).ok() || ParsePercent(bad).ok() ||
                 ParseBytes(bad).ok())
        << bad;
  }
}

TEST(SelectorTest, SelectsWholePartsOfANameOnly) {
  for (const char* selector : {"", ".", "a", "a/t.py", "a/t.py::C",
                               "a/t.py::C::f", "a/t.py::C::f[x::y]"}) {
    EXPECT_TRUE(Selects(selector, "a/t.py::C::f[x::y]")) << selector;
  }
  for (const char* selector :
       {"a/t", "a/t.py::C::f[x", "a/t.py::C::f[x]", "a/t.py::f", "t.py"}) {
    EXPECT_FALSE(Selects(selector, "a/t.py::C::f[x::y]")) << selector;
  }
  EXPECT_FALSE(Selects("t.py::load", "t.py::load_more"));
}

TEST(NormaliserTest, GivesTheSameHoweverTheStreamIsCut) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 2'000; ++trial) {
    const std::string text = Draw(random, "/ab", 40);
    Normaliser normaliser({{"/ab/a", "<tree>"}, {"/bb", "<scratch>"}});
    std::string fed;
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % 7;
      fed += normaliser.Feed(text.substr(at, size));
    }
    fed += normaliser.Feed("", true);
    ASSERT_EQ(fed, absl::StrReplaceAll(
                       absl::StrReplaceAll(text, {{"/ab/a", "<tree>"}}),
                       {{"/bb", "<scratch>"}}));
  }
}

TEST(CaptureTest, HashesAllOfBothStreamsAndKeepsTheirEnds) {
  const auto capture = Capture::Open({}, SystemTempFolder());
  std::string all[2];
  for (int part = 0; part < 100; ++part) {
    for (const int stream : {1, 0}) {
      const std::string text =
          absl::StrCat("<", part, ">", std::string(30'000, 'x'));
      all[stream] += text;
      ASSERT_TRUE(WriteAll((*capture)->write_end(stream), text).ok());
      ASSERT_TRUE((*capture)->Pump(stream).ok());
    }
  }
  const auto output = (*capture)->Take();
  EXPECT_EQ(output->fingerprint,
            DigestPrefix(Sha256Of(all[0] + '\0' + all[1])));
  EXPECT_LE(output->text.size(), 1U << 20);
  EXPECT_THAT(output->text, AllOf(HasSubstr("<0>"), HasSubstr("<99>"),
                                  Not(HasSubstr("<50>"))));
}

TEST(JoinTest, SurvivesQuotesAndNeverRepeatsASecretInAnError) {
  const Join join{"[::1]:7411", std::string(43, 'p'), std::string(32, 's')};
  const std::string text = join.ToString();
  EXPECT_EQ(Join::Parse(" \"" + text + "\"\r\n")->ToString(), text);
  for (size_t size = 0; size < text.size(); ++size) {
    const auto cut = Join::Parse(text.substr(0, size));
    ASSERT_FALSE(cut.ok());
    EXPECT_THAT(std::string(cut.status().message()), Not(HasSubstr("sss")));
  }
}

TEST(CsvTest, ANameIsNoFormula) {
  pb::Report report;
  report.add_timings()->set_work("=cmd(\"a,b\")");
  EXPECT_THAT(TimingsCsv(report), HasSubstr("\n\"'=cmd(\"\"a,b\"\")\",0,"));
}

TEST(LineFilterTest, WhereTheStreamIsCutChangesNothing) {
  const auto filters = *Filters::Compile({"^a+", "b*$", "c\\sc"});
  std::mt19937 random(2);
  for (int i = 0; i < 2'000; ++i) {
    const std::string text = Draw(random, "abc \n", 40) +
                             "\n3 passed in 0.12s\n" +
                             Draw(random, "abc \n", 40);
    LineFilter filter(filters);
    std::string out;
    for (size_t at = 0, size; at < text.size(); at += size)
      out += filter.Feed(text.substr(at, size = 1 + random() % 9));
    out += filter.Feed("", true);
    ASSERT_EQ(out, filters->Apply(text)) << text;
    ASSERT_THAT(out, Not(HasSubstr("0.12s")));
  }
}

TEST(LineFilterTest, OnlyARunnersOwnLineLosesItsTime) {
  const auto filters = *Filters::Compile({});
  EXPECT_EQ(filters->Apply("=== 1 failed, 2 passed in 10.02s ==\n"),
            filters->Apply("==== 1 failed, 2 passed in 9.98s ===\n"));
  EXPECT_NE(filters->Apply("2 passed in 0.02s\n"),
            filters->Apply("3 passed in 0.02s\n"));
  for (const char* line :
       {"s", "loaded in 0.12s\n", "job: 2 passed in 0.02s\n"})
    EXPECT_EQ(filters->Apply(line), line);
}

}  // namespace
}  // namespace reprise
