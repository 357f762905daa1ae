#include "review/scan/scan.h"

#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "review/scan/mask.h"

namespace reprise::scan {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

const Rules& BuiltIn() {
  static const Rules rules = Rules::With({}).value();
  return rules;
}

// Those that are not benign, as "LINE RULE CLASS[ OLD -> NEW]".
std::vector<std::string> Found(std::vector<FileChange> files) {
  const Hits hits = Scan(BuiltIn(), std::move(files)).value();
  std::vector<std::string> found;
  for (const pb::Hit& hit : hits) {
    if (IsBenign(hit)) continue;
    const std::string change = ValueChange(hit);
    found.push_back(absl::StrCat(hit.line(), " ", hit.rule(), " ", hit.class_(),
                                 change.empty() ? "" : " ", change));
  }
  return found;
}

std::vector<std::string> Found(const std::string& path, const std::string& base,
                               const std::string& head) {
  return Found({{path, base, head}});
}

TEST(ScanTest, EachBuiltInRuleIsWellFormed) {
  for (const Rule& rule : BuiltIn().all()) {
    EXPECT_FALSE(rule.words.empty()) << rule.name;
    for (const Pattern* it :
         {&rule.pattern, &rule.unless, &rule.body, &rule.opener}) {
      EXPECT_TRUE(it->Compiled().ok()) << it->Compiled().pattern();
      EXPECT_FALSE(RE2::PartialMatch(it->Compiled().pattern(), R"(<[a-z_]+>)"))
          << "an unknown term in " << it->Compiled().pattern();
    }
  }
}

TEST(ScanTest, TextThatSpansLinesIsNoCode) {
  for (const auto& [path, open, close] :
       {std::tuple{"a.py", "'''", "'''"},
        {"a.py", "x = f\"\"\"", "\"\"\""},
        {"a.js", "x = `${a ? `b` : {}}", "`"},
        {"a.ts", "x = /['\"`]/; /*", "*/"},
        {"a.go", "x := `\\", "\\`"},
        {"a.rs", "fn f<'a>() { r#\" \" ", "\"#; }"},
        {"a.rs", "/* /* */", "*/"},
        {"a.java", "c = '\"'; x = \"\"\"", "\"\"\";"},
        {"a.cc", "n = 1'000; x = R\"a( )\" ", ")a\";"}}) {
    EXPECT_THAT(
        Found(path, absl::StrCat(open, "\n", close, "\n"),
              absl::StrCat(open, "\nsleep(1);\n", close, "\nsleep(2);\n")),
        ElementsAre("4 sleep product"))
        << path << " " << open;
  }
}

TEST(ScanTest, ShowsOldAndNewValues) {
  EXPECT_THAT(
      Found("a.py", "sleep(0.1)\nget(\n  url,\n  timeout=5,\n)\n",
            "sleep(2 * N)\nget(\n  url,\n  timeout=30,\n)\n"),
      ElementsAre("1 sleep product 0.1 -> 2 * N", "4 timeout product 5 -> 30"));
  EXPECT_THAT(Found("a.py", "get(timeout=5, read_timeout=6)",
                    "get(timeout=5, read_timeout=60)"),
              ElementsAre("1 timeout product 5, 6 -> 5, 60"));
}

TEST(ScanTest, AnEditThatKeepsTheValueIsBenign) {
  EXPECT_THAT(Found("a.py", "get('a', timeout=5)\nsleep(1)\n",
                    "get(\n  b,\n  timeout=5,\n)\nsleep(1)  # why\n"),
              IsEmpty());
}

TEST(ScanTest, AMovedLineIsBenignButItsCopyIsNot) {
  EXPECT_THAT(Found({{"a.py", "x = 1\nsleep(1)\n", "x = 1\n"},
                     {"b.py", "", "sleep(1)\ny = 2\nsleep(1)\n"}}),
              ElementsAre("3 sleep product"));
}

TEST(ScanTest, AnEditToAValueThatAnotherLineHadIsNoMove) {
  EXPECT_THAT(Found("a.py", "sleep(1)\nf()\ng()\nsleep(2)\n",
                    "sleep(2)\nf()\ng()\nsleep(4)\n"),
              ElementsAre("1 sleep product 1 -> 2", "4 sleep product 2 -> 4"));
}

TEST(ScanTest, ASleepThatMovesIntoTheProductIsNew) {
  EXPECT_THAT(Found({{"a.py", "", "sleep(1)\n"},
                     {"test_a.py", "x = 1\nsleep(1)\n", "x = 1\n"}}),
              ElementsAre("1 sleep product"));
}

TEST(ScanTest, ASkipThatMovesToAnotherTestIsNew) {
  EXPECT_THAT(Found("test_a.py",
                    "@pytest.mark.skip\ndef a():\n  f()\ndef b():\n  g()\n",
                    "def a():\n  f()\n@pytest.mark.skip\ndef b():\n  g()\n"),
              ElementsAre("3 skip oracle-removed"));
}

TEST(ScanTest, CommentMarksAloneCanMakeAHit) {
  EXPECT_THAT(Found("a.py", "# sleep(1)\n", "sleep(1)\n"),
              ElementsAre("1 sleep product"));
  EXPECT_THAT(Found("a.cc", "f();\nEXPECT_EQ(a, b);\ng();\n",
                    "f();\n/*\nEXPECT_EQ(a, b);\n*/\ng();\n"),
              ElementsAre("2 assertion oracle-removed"));
}

TEST(ScanTest, FindsLoopsByWhatTheyDo) {
  EXPECT_THAT(
      Found("a.py", "",
            "for _ in range(3):\n  try:\n    return f()\n"
            "  except OSError:\n    pass\n"
            "while not ready():\n  sleep(1)\n"
            "for _ in range(3):\n  f()\n"),
      ElementsAre("1 retry product", "6 poll product", "7 sleep product"));
}

TEST(ScanTest, AConditionBelongsToTheFailureOrSkipUnderIt) {
  const std::string check = "if took > 100*ms {\n\tt.Fatal(took)\n}\n";
  EXPECT_THAT(Found("a_test.go", check, "f()\n"),
              ElementsAre("1 assertion oracle-removed"));
  EXPECT_THAT(
      Found("a_test.go", check, "if took > 900*ms {\n\tt.Fatal(took)\n}\n"),
      ElementsAre("1 assertion oracle-removed 100 -> 900"));
  EXPECT_THAT(
      Found("a_test.go", check, "if took > 100*ms {\n\tt.Log(took)\n}\n"),
      ElementsAre("2 assertion oracle-removed"));
  const std::string skip = "if MAC:\n  pytest.skip()\n";
  EXPECT_THAT(Found("test_a.py", "", skip),
              ElementsAre("2 skip oracle-removed"));
  EXPECT_THAT(Found("test_a.py", skip, "if MAC or CI:\n  pytest.skip()\n"),
              ElementsAre("1 skip oracle-removed MAC -> MAC or CI"));
}

TEST(ScanTest, AValueAtTheEndOfABlockBelongsToItsStart) {
  const std::string base =
      "it('a', () => {\n  setTimeout(() => {\n    f();\n  }, 10);\n});\n";
  const std::string head =
      "it('a', () => {\n  setTimeout(() => {\n    f();\n  }, 90);\n}, 5000);\n";
  EXPECT_THAT(Found("a.test.js", "", base), ElementsAre("2 sleep test-only"));
  EXPECT_THAT(Found("a.test.js", base, head),
              ElementsAre("4 sleep test-only 10 -> 90", "5 timeout test-only"));
}

TEST(ScanTest, AConstantTakesTheRuleOfItsUse) {
  EXPECT_THAT(Found("a.py", "STEP = 0.1\nSIZE = 1\nsleep(2 * STEP)\n",
                    "STEP = 5\nSIZE = 2\nsleep(2 * STEP)\n"),
              ElementsAre("1 sleep product 0.1 -> 5"));
}

TEST(ScanTest, ZeroRetriesAreBenignUntilRaised) {
  EXPECT_THAT(Found("a.py", "", "retries = 0"), IsEmpty());
  EXPECT_THAT(Found("a.py", "retries = 0", "retries = 3"),
              ElementsAre("1 retry product 0 -> 3"));
}

TEST(ScanTest, AChainOfCallsGoesOnAfterALongComment) {
  const std::string start = "assertThat(n)\n// " + std::string(500, 'x') + "\n";
  EXPECT_THAT(
      Found("ATest.java", start + ".isLessThan(3);", start + ".isLessThan(6);"),
      ElementsAre("1 assertion oracle-removed 3 -> 6"));
}

TEST(ScanTest, AValueInSettingsEndsWithItsWord) {
  EXPECT_THAT(Found("tox.ini", "commands = pytest --reruns=2 -x",
                    "commands = pytest --reruns=5 -q"),
              ElementsAre("1 retry test-only 2 -> 5"));
}

TEST(ScanTest, ATestCanBeSkippedWithoutTheWord) {
  const std::string base = "def test_a():\n  assert f()\n";
  for (const char* body :
       {"  return\n  assert f()\n", "  if CI:\n    return\n  assert f()\n"}) {
    EXPECT_THAT(Found("test_a.py", base, absl::StrCat("def test_a():\n", body)),
                ElementsAre("2 skip oracle-removed"));
  }
  const std::string tried =
      "def test_a():\n  try:\n    assert f()\n  except AssertionError:\n";
  EXPECT_THAT(Found("test_a.py", base, tried + "    pass\n"),
              ElementsAre("4 skip oracle-removed"));
  EXPECT_THAT(Found("test_a.py", base, tried + "    print(x)\n    raise\n"),
              IsEmpty());
  EXPECT_THAT(Found("test_a.py", base, base + "  return\n"), IsEmpty());
}

TEST(ScanTest, AnotherMessageForAFailureIsBenign) {
  EXPECT_THAT(Found("a_test.go", "if bad {\n\tt.Errorf(\"no good\")\n}\n",
                    "if bad {\n\tt.Fatal(err)\n}\n"),
              IsEmpty());
}

TEST(ScanTest, RustTestsBesideTheCodeAreTests) {
  EXPECT_THAT(Found("src/a.rs", "",
                    "sleep(A);\n#[cfg(test)]\nmod tests {\n  sleep(B);\n}\n"),
              ElementsAre("1 sleep product", "4 sleep test-only"));
}

TEST(ScanTest, AWeakerAssertionCountsAsRemoved) {
  for (const auto& [before, now, change] :
       {std::tuple{"assert took < 0.1", "assert took < 5", " 0.1 -> 5"},
        {"assert 3 <= count", "assert 1 <= count", " 3 -> 1"},
        {"self.assertGreater(\n  n,\n  9)", "self.assertGreater(\n  n,\n  2)",
         " 9 -> 2"},
        {"assert f() == 3", "assert f() is not None", ""},
        {"assert f() == 3", "assert f() in (3, 4)", ""},
        {"assert f() == 3", "assert f() == 3 or slow", ""},
        {"assert f() and g()", "assert f()", ""},
        {"assert f() == 3", "assert True", ""},
        {"assert took > T - 1", "assert took > T - 5", " 1 -> 5"},
        {"assert f() == [1, 2]", "assert sorted(f()) == [1, 2]", ""},
        {"assert match('a b', f())", "assert match('a b|c', f())", ""},
        {"assert job.elapsed < 2", "assert job.state == DONE", ""},
        {"with raises(KeyError):", "with raises(Exception):", ""},
        {"assert f()", "assert g()", ""}}) {
    EXPECT_THAT(Found("test_a.py", before, now),
                ElementsAre(absl::StrCat("1 assertion oracle-removed", change)))
        << now;
  }
}

TEST(ScanTest, AnAssertionThatIsAsStrictIsBenign) {
  for (const auto& [before, now] :
       {std::pair{"assert took < 5", "assert took < 1"},
        {"self.assertEqual(f(), 3)", "assert f() == 3"},
        {"assert f(x) == 3", "assert f(x) == 4"},
        {"assert f('a') == 3", "assert (\n  f(\"a\") == 3\n), 'why'"},
        {"self.assertIsNone(got)", "self.assertIsNone(body)"},
        {"assert f() is True", "assert f()"}}) {
    EXPECT_THAT(Found("test_a.py", before, now), IsEmpty()) << now;
  }
}

class ScanPropertyTest : public testing::Test {
 protected:
  std::string Soup(const std::vector<std::string>& parts, int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += parts[random_() % parts.size()];
    return text;
  }

  std::mt19937 random_{7};
};

TEST_F(ScanPropertyTest, AnyBytesGiveValidHits) {
  const std::vector<std::string> parts = {
      "\"",   "'", "`",        "${",      "}",        "{",      "(",
      ")",    "/", "/*",       "*/",      "#",        "\\",     "\n",
      "\n",   " ", "r#\"",     "R\"(",    "\"\"\"",   "\xff",   "\r",
      "<!--", "@", "sleep(1)", "assert ", "timeout=", "while ", "5"};
  for (int round = 0; round < 100; ++round) {
    for (const char* path :
         {"a.py", "a.js", "a.go", "a.rs", "a.java", "a.cc", "a.yml", "a.md"}) {
      const std::string head = Soup(parts, 40);
      ASSERT_EQ(Mask(*LanguageOf(path), head).size(), head.size());
      const Hits hits =
          Scan(BuiltIn(), {{path, Soup(parts, 40), head}}).value();
      for (const pb::Hit& hit : hits) {
        ASSERT_EQ(hit.text(), ValidUtf8(hit.text()));
        ASSERT_GE(hit.line(), 1);
        ASSERT_LE(hit.line(), std::ranges::count(head, '\n') + 2) << head;
      }
    }
  }
}

TEST_F(ScanPropertyTest, RenamesAndLineEndsChangeNothing) {
  const std::vector<std::string> lines = {
      "sleep(1)\n",       "sleep(2)\n", "get(\n  timeout=3,\n)\n",
      "assert f() < 1\n", "# retry\n",  "assert g(\n  '''a\nb''')\n",
      "x = 1\n",          "\n",         "pytest.skip('later')\n"};
  for (int round = 0; round < 100; ++round) {
    const std::string base = Soup(lines, 12);
    const std::string head = Soup(lines, 12);
    ASSERT_THAT(Found({{"a.py", "", base}, {"test_b.py", base, ""}}),
                IsEmpty());
    ASSERT_EQ(
        Found("a.py", base, head),
        Found("a.py", base,
              "\xEF\xBB\xBF" + absl::StrReplaceAll(head, {{"\n", "\r\n"}})));
  }
}

}  // namespace
}  // namespace reprise::scan
