#include "common/base/test_choice.h"

#include <gmock/gmock.h>

#include <array>
#include <random>

namespace reprise {
namespace {

using ::testing::ElementsAre;

bool Chooses(const std::string& runner, const std::string& selector,
             const std::string& name) {
  pb::Execution execution;
  execution.add_suites()->set_runner(runner);
  pb::Test test;
  test.set_name(name);
  test.set_file(name.substr(0, name.find("::")));
  return TestChoice(execution, std::array{selector}).Has(test);
}

TEST(TestChoiceTest, PatternsAreSpeltAsEachRunnerSpellsThem) {
  EXPECT_TRUE(Chooses("gtest", "::A.*:B.?-*.Slow", "bin::B.c"));
  EXPECT_FALSE(Chooses("gtest", "::A.*:B.?-*.Slow", "bin::A.Slow"));
  EXPECT_TRUE(Chooses("gtest", "::-A.*", "bin::B.c"));
  EXPECT_TRUE(Chooses("gtest", "::build/tests/bin", "tests/bin::B.c"));
  EXPECT_TRUE(Chooses("go", "::None|Table/^[a/]$", "p::TestTable/a/deep"));
  EXPECT_FALSE(Chooses("go", "::Table/a", "p::TestTable"));
  EXPECT_FALSE(Chooses("go", "::(", "p::Test("));
  EXPECT_TRUE(Chooses("cargo", "::tests::one", "src/lib.rs::tests::one_more"));
  EXPECT_FALSE(Chooses("cargo", "::lib", "src/lib.rs::tests::one"));
  EXPECT_TRUE(Chooses("jest", "::butt.n", "ui/Button.test.js::x"));
  EXPECT_FALSE(Chooses("vitest", "::butt.n", "ui/Button.test.js::x"));
}

TEST(TestChoiceTest, APackageIsNotThoseBelowIt) {
  EXPECT_TRUE(Chooses("go", "a::", "a::TestX"));
  EXPECT_FALSE(Chooses("go", "a::", "a/b::TestX"));
  EXPECT_TRUE(Chooses("go", "a", "a/b::TestX"));
}

TEST(TestChoiceTest, AnIdIsNeverAPattern) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    std::string name = "f::T";
    for (int n = 0; n < 8; ++n) name += "ab*?+(|^$-\\ "[random() % 12];
    for (const char* runner : {"cargo", "go", "gtest", "jest", "junit"}) {
      ASSERT_TRUE(Chooses(runner, name, name)) << name;
      ASSERT_FALSE(Chooses(runner, name, name + "b")) << name;
    }
  }
}

TEST(TestChoiceTest, NamesWhatMatchedNothing) {
  pb::Execution execution;
  execution.add_suites()->set_runner("go");
  const TestChoice choice(execution,
                          std::vector<std::string>{"a", "b::", "::Other"});
  pb::Test test;
  test.set_name("a::TestX");
  ASSERT_TRUE(choice.Has(test));
  EXPECT_THAT(choice.Unmatched(), ElementsAre("b", "Other"));
}

}  // namespace
}  // namespace reprise
