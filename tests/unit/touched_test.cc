#include "review/touched/touched.h"

#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "review/touched/likeness.h"
#include "review/touched/outline.h"
#include "review/touched/references.h"
#include "review/touched/time_budget.h"

namespace reprise::touched {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Files = std::map<std::string, std::string>;

class TouchedTest : public testing::Test {
 protected:
  // The picks, then each unmapped file after a '?'. An empty text in `edits`
  // removes its file.
  std::vector<std::string> Picks(Files files, const Files& edits) {
    const auto base = Store(files);
    for (const auto& [path, text] : edits) {
      files[path] = text;
      if (text.empty()) files.erase(path);
    }
    const auto head = Store(files);
    const Touched found = FindTouched({.base = {store_, base},
                                       .head = {store_, head},
                                       .installs = prepared_,
                                       .builds = prepared_})
                              .value();
    std::vector<std::string> picks;
    picks.reserve(found.candidates.size() + found.unmapped.size());
    for (const Candidate& it : found.candidates)
      picks.push_back(it.pick.selector());
    for (const std::string& path : found.unmapped) picks.push_back("?" + path);
    return picks;
  }

  std::map<std::string, TreeEntry> Store(const Files& files) {
    std::map<std::string, TreeEntry> entries;
    for (const auto& [path, text] : files) {
      entries[path] = {path, TreeEntry::kFile,
                       store_.Write(ObjectStore::Kind::kBlob, text).value()};
    }
    return entries;
  }

  TempFolder folder_ = TempFolder::Make(SystemTempFolder(), "touched").value();
  ObjectStore store_ = ObjectStore::Open(folder_.path() / "a/b/c").value();
  bool prepared_ = false;
};

TEST_F(TouchedTest, EveryWayToReachAModuleCounts) {
  for (const char* source :
       {"import shop.cart", "import os, shop.cart as c",
        "from shop import cart", "from shop.cart import *",
        "from shop import (\n  tax, # why\n  cart,\n)",
        "def test():\n  if 1: from shop \\\n  import cart",
        "\xEF\xBB\xBFimport os\rimport shop.cart\r", "import shop.till",
        "mock.patch('shop.cart.add')", "import_module(f'shop.{name}')",
        "run([python, '-m', 'shop.cart'])", "run('python src/shop/cart.py -v')",
        "run(['sh', 'tools/go.sh'])",
        "import shop\niter_modules(shop.__path__)",
        "def broken(:\nimport shop.cart"}) {
    EXPECT_THAT(Picks({{"src/shop/__init__.py", "#"},
                       {"src/shop/cart.py", "N = 1"},
                       {"src/shop/till.py", "from . import cart"},
                       {"tools/go.sh", "exec python -m shop.cart"},
                       {"tests/test_a.py", source},
                       {"tests/test_b.py", "import shop"}},
                      {{"src/shop/cart.py", "N = 2"}}),
                ElementsAre("tests/test_a.py"))
        << source;
  }
}

TEST_F(TouchedTest, WhatOnlyLooksLikeAnImportIsNoEvidence) {
  for (const char* source : {"# import cart", "'''import cart'''", "x = 'cart'",
                             "import other.cart", "import json"}) {
    EXPECT_THAT(Picks({{"cart.py", "N = 1"},
                       {"tools/json.py", "N = 1"},
                       {"tests/test_a.py", source}},
                      {{"cart.py", "N = 2"}, {"tools/json.py", "N = 2"}}),
                ElementsAre("?cart.py", "?tools/json.py"))
        << source;
  }
}

TEST_F(TouchedTest, EachProjectOfARepositoryHasItsOwnModules) {
  EXPECT_THAT(Picks({{"a/util.py", "N = 1"},
                     {"a/tests/test_a.py", "import util"},
                     {"b/util.py", "N = 1"},
                     {"b/tests/test_b.py", "import util"}},
                    {{"b/util.py", "N = 2"}}),
              ElementsAre("b/tests/test_b.py"));
}

TEST_F(TouchedTest, RootsComeFromSettingsAndFromSysPath) {
  for (const auto& [path, text] :
       Files{{"pytest.ini", "[pytest]\r\npythonpath =\r\n  tools\r\n"},
             {"pyproject.toml",
              "[tool.pytest.ini_options]\npythonpath = ['tools']"},
             {"conftest.py", "sys.path.insert(0, str(ROOT / 'tools'))"}}) {
    EXPECT_THAT(
        Picks(
            {{path, text}, {"tools/x.py", "N = 1"}, {"test_a.py", "import x"}},
            {{"tools/x.py", "N = 2"}}),
        ElementsAre("test_a.py"))
        << path;
  }
}

TEST_F(TouchedTest, BehindReExportsTheTestThatNamesTheChangeIsNearest) {
  EXPECT_THAT(Picks({{"shop/__init__.py", "from .cart import add"},
                     {"shop/cart.py", "def add(): 1"},
                     {"test_a.py", "import shop"},
                     {"test_b.py", "import shop\nshop.add()"},
                     {"test_cart.py", "import shop"}},
                    {{"shop/cart.py", "def add(): 2"}}),
              ElementsAre("test_cart.py", "test_b.py", "test_a.py"));
}

TEST_F(TouchedTest, AChangedMethodOrMessageCountsForMoreThanItsClass) {
  const std::string source = "class Cart:\n def add(s): 1\n def pay(s): '$0'";
  const Files files = {{"shop/__init__.py", "from .core import Cart"},
                       {"shop/core.py", absl::Substitute(source, "empty")},
                       {"test_a.py", "import shop\nshop.Cart().add()"},
                       {"test_b.py", "import shop\nraises(match='empty')"},
                       {"test_c.py", "import shop\nshop.Cart().pay()"},
                       {"test_d.py", "import shop\nshop.Cart()"}};
  EXPECT_THAT(
      Picks(files, {{"shop/core.py", absl::Substitute(source, "void")}}),
      ElementsAre("test_c.py", "test_b.py", "test_a.py", "test_d.py"));
}

TEST_F(TouchedTest, AConftestActsOnAllTestsBelowIt) {
  const Files files = {{"a/conftest.py", "pytest_plugins = ['fixtures']"},
                       {"fixtures.py", "N = 1"},
                       {"a/b/test_a.py", "#"},
                       {"test_b.py", "#"}};
  for (const char* path : {"a/conftest.py", "fixtures.py"})
    EXPECT_THAT(Picks(files, {{path, "N = 2"}}), ElementsAre("a/b/test_a.py"));
}

TEST_F(TouchedTest, AChangedTestFileLeadsToAllThatImportIt) {
  Files files = {{"test_base.py", "def test_a(): 1"}};
  for (int i = 0; i < 30; ++i)
    files[absl::StrCat("test_", i, ".py")] = "import test_base";
  const auto picks = Picks(files, {{"test_base.py", "def test_a(): 2"}});
  EXPECT_EQ(picks.size(), 31);
  EXPECT_EQ(picks.front(), "test_base.py::test_a");
}

TEST_F(TouchedTest, ARemovedModuleLeadsToWhatImportedIt) {
  EXPECT_THAT(
      Picks({{"x.py", "N = 1"}, {"test_a.py", "import x"}}, {{"x.py", ""}}),
      ElementsAre("test_a.py"));
}

TEST_F(TouchedTest, DataIsFoundByNameByFolderOrByPlace) {
  const Files files = {{"app.py", "open('etc/app.yaml')"},
                       {"tests/test_a.py", "import app"},
                       {"tests/b/test_b.py", "Path('samples').glob('*')"}};
  EXPECT_THAT(Picks(files, {{"etc/app.yaml", "1"}}),
              ElementsAre("tests/test_a.py"));
  EXPECT_THAT(Picks(files, {{"samples/1.csv", "1"}}),
              ElementsAre("tests/b/test_b.py"));
  EXPECT_THAT(Picks(files, {{"tests/b/golden/1.md", "1"}}),
              ElementsAre("tests/b/test_b.py"));
  EXPECT_THAT(Picks(files, {{"other/app.yaml", "1"}}),
              ElementsAre("?other/app.yaml"));
}

TEST_F(TouchedTest, DependenciesAndExtensionsNeedASetupOrABuild) {
  for (const auto& [path, text] :
       Files{{"uv.lock", "1"},
             {"ext/fast.c", "1"},
             {"pyproject.toml", "[project]\ndependencies = ['x']"}}) {
    prepared_ = false;
    EXPECT_THAT(Picks({{"test_a.py", "#"}}, {{path, text}}),
                testing::Contains("?" + path));
    prepared_ = true;
    EXPECT_THAT(Picks({{"test_a.py", "#"}}, {{path, text}}),
                ElementsAre("test_a.py"));
  }
}

TEST_F(TouchedTest, PytestsSettingsSayWhatATestIs) {
  EXPECT_THAT(
      Picks({{"setup.cfg",
              "[tool:pytest]\npython_files = check_*.py\ntestpaths = t"},
             {"x.py", "N = 1"},
             {"t/check_a.py", "import x"},
             {"t/test_b.py", "import x"},
             {"u/check_c.py", "import x"}},
            {{"x.py", "N = 2"}}),
      ElementsAre("t/check_a.py"));
}

TEST_F(TouchedTest, CommentsAndDocumentsAreNoCode) {
  EXPECT_THAT(Picks({{"x.py", "N = 1"}}, {{"x.py", "'''Doc.'''\nN = 1  # One."},
                                          {"NOTES.txt", "1"},
                                          {"changes/12.bugfix", "1"},
                                          {"docs/conf.py", "N = 1"},
                                          {".github/workflows/a.yml", "1"}}),
              IsEmpty());
}

TEST_F(TouchedTest, ForOtherRunnersOnlyDocumentsAndStrayFilesAreNoCode) {
  const auto none = Store({});
  for (const auto& [path, code] :
       std::map<std::string, bool>{{"README.md", false},
                                   {"docs/guide.html", false},
                                   {"report.xml", false},
                                   {"doc/render.go", true},
                                   {"ui/List.vue", true},
                                   {"store/testdata/golden.md", true}}) {
    const auto head = Store({{path, "1"}});
    EXPECT_EQ(ChangesCode({.base = {store_, none},
                           .head = {store_, head},
                           .is_untracked = [](const auto&) { return true; }}),
              code)
        << path;
  }
}

constexpr const char* kSource = R"(import os
LIMIT = 1
def helper(): return LIMIT
@pytest.fixture
def db(): return helper()
@pytest.fixture(autouse=True)
def clock(): return 2
def test_a(db): pass
@pytest.mark.parametrize("x", [3])
async def test_b(x): pass
class TestC:
    def setup_method(self): return 4
    def test_c(self): return 5
    def test_d(self): return os
class TestHeir(TestC): pass
os.environ["A"] = "6"
)";

std::vector<std::string> After(const std::string& from, const std::string& to) {
  std::vector<std::string> names;
  for (const Edit::Test& it :
       CompareSources(kSource, absl::StrReplaceAll(kSource, {{from, to}}))
           .tests) {
    names.push_back(it.name);
  }
  return names;
}

TEST(OutlineTest, AChangeSpreadsToTheTestsThatUseIt) {
  EXPECT_THAT(After("1", "9"), ElementsAre("test_a"));
  EXPECT_THAT(After("3", "9"), ElementsAre("test_b"));
  EXPECT_THAT(After("4", "9"), ElementsAre("TestC", "TestHeir"));
  EXPECT_THAT(After("5", "9"),
              UnorderedElementsAre("TestC::test_c", "TestHeir"));
  EXPECT_THAT(After("LIMIT = 1", "import re\nLIMIT = 1\ndef test_new(): re"),
              ElementsAre("test_new"));
}

TEST(OutlineTest, WhatActsUnnamedTouchesTheWholeFile) {
  EXPECT_THAT(After("2", "9"), IsEmpty());
  EXPECT_THAT(After("6", "9"), IsEmpty());
  EXPECT_THAT(After("LIMIT = 1", "LIMIT = 9\npytestmark = skip"), IsEmpty());
  EXPECT_THAT(After("def test_a(", "def test_z("), IsEmpty());
}

TEST(OutlineTest, AnyTextCanBeRead) {
  const std::vector<std::string> pieces = {
      "import ", "from ", "def ", "class ", "async ",   "test",
      "as ",     "@",     ".",    ",",      "(",        ")",
      "'",       "'''",   "\\",   "\n",     "\r",       "  ",
      "=",       "*",     "#",    ";",      "__path__", "iter_modules ",
      "/"};
  std::mt19937 random(1);
  for (int round = 0; round < 5'000; ++round) {
    std::string text;
    for (size_t left = random() % 20; left > 0; --left)
      text += pieces[random() % pieces.size()];
    EXPECT_LE(PythonReferences(text).tests, text.size());
    Likeness().AddChange("a.py", kSource, text);
    EXPECT_TRUE(CompareSources(text, text).same_code) << text;
    EXPECT_FALSE(CompareSources(kSource, text).same_code) << text;
  }
}

TEST(TimeBudgetTest, PastTimesDecideWhatFitsAndNeededTestsAlwaysStay) {
  std::vector<Candidate> candidates(3);
  for (int i = 0; i < 3; ++i)
    candidates[i].pick.set_selector(absl::StrCat(i, ".py"));
  candidates[0].needed = true;
  const auto left_out = [&](double seconds) {
    std::vector<bool> flags;
    for (const pb::Pick& pick :
         Fit(candidates, {seconds, 0, {{"1.py::test", 20}}}))
      flags.push_back(pick.left_out());
    return flags;
  };
  EXPECT_THAT(left_out(0), ElementsAre(false, true, true));
  EXPECT_THAT(left_out(60), ElementsAre(false, true, false));
  EXPECT_THAT(left_out(300), ElementsAre(false, false, false));
}

}  // namespace
}  // namespace reprise::touched
