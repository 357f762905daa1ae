#include "agent/workspace/worktree.h"

#include <gmock/gmock.h>

#include <random>

#include "agent/workspace/checkout.h"
#include "common/base/cache.h"

namespace reprise {
namespace {

using ::testing::ElementsAre;

class WorktreeTest : public ::testing::Test {
 protected:
  const Path& data() const { return folder_.path(); }

  Oid Blob(const std::string& content) {
    return *store_.Write(ObjectStore::Kind::kBlob, content);
  }

  // Files, programs, links and folders under a few names, so that kinds
  // collide.
  Oid RandomTree(int depth = 0) {
    std::vector<TreeEntry> entries = {{"keep", TreeEntry::kFile, Blob("kept")}};
    for (const char* name : {"a", "b", "c"}) {
      const Oid blob = Blob(random_() % 2 == 0 ? "a" : "keep");
      const auto kind = random_() % 6;
      if (kind == 0) entries.push_back({name, TreeEntry::kFile, blob});
      if (kind == 1) entries.push_back({name, TreeEntry::kExecutable, blob});
      if (kind == 2) entries.push_back({name, TreeEntry::kLink, blob});
      if (kind > 3 && depth < 2)
        entries.push_back({name, TreeEntry::kTree, RandomTree(depth + 1)});
    }
    return *store_.Edit(*store_.Write(ObjectStore::Kind::kTree, ""), entries);
  }

  absl::StatusOr<std::unique_ptr<Worktree>> Acquire(const Oid& tree) {
    Worktree::Content content;
    content.source.set_tree(tree);
    return Worktree::Acquire(store_, data(), "pool", "shop", content);
  }

  uint64_t SignatureOf(const Oid& tree) {
    const TempFolder fresh = *TempFolder::Make(data(), "fresh");
    EXPECT_TRUE(Checkout(store_).Switch("", tree, fresh.path()).ok());
    return Survey(fresh.path()).Signature();
  }

  static void Shell(const Path& folder, const std::string& line) {
    ASSERT_TRUE(RunTool({{"sh", "-c", line}, folder}).ok());
  }

  TempFolder folder_ = *TempFolder::Make(SystemTempFolder(), "worktree-test-");
  ObjectStore store_ = *ObjectStore::Open(ObjectStorePath(data(), "shop"));
  std::mt19937 random_{3};
};

TEST_F(WorktreeTest, EqualsAFreshCheckoutAfterAnySwitchAndAnyDamage) {
  const std::vector<std::string> damages = {
      "echo x >> keep",   "rm -rf a",        "mv a z",
      "mv a b/a",         "chmod 000 a",     "touch a/keep",
      "ln -s .. up",      "mkdir -p n/e/w",  "rm -rf b; ln -s a b",
      "echo x > a/a/new", "rm -rf \"$PWD\"", "mv a t; mv b a; mv t b"};
  for (int trial = 0; trial < 30; ++trial) {
    const Oid tree = RandomTree();
    const uint64_t pristine = SignatureOf(tree);
    const auto worktree = *Acquire(tree);
    ASSERT_EQ(Survey(worktree->root()).Signature(), pristine);
    EXPECT_FALSE(*worktree->Restore());
    for (int run = 0; run < 5; ++run) {
      const std::string line = damages[random_() % damages.size()] + "; " +
                               damages[random_() % damages.size()];
      Shell(worktree->root(), line);
      ASSERT_TRUE(worktree->Restore().ok()) << line;
      ASSERT_EQ(Survey(worktree->root()).Signature(), pristine) << line;
    }
  }
}

TEST_F(WorktreeTest, EditBetweenSweepsIsNoticed) {
  const Oid tree = RandomTree();
  const Path root = (*Acquire(tree))->root();
  Shell(root, "echo debugging > keep");
  EXPECT_EQ(*ReadFile((*Acquire(tree))->root() / "keep"), "kept");
}

TEST_F(WorktreeTest, ChangesAreFoundWithoutInotifyToo) {
  const auto worktree = *Acquire(RandomTree());
  ChangeWatch watch(worktree->root(), Survey(worktree->root()),
                    /*use_inotify=*/false);
  Shell(worktree->root(), "printf same > keep; touch new");
  EXPECT_THAT(watch.Take().paths, ElementsAre("keep", "new"));
}

TEST_F(WorktreeTest, TreeCannotWriteOutsideItsRoot) {
  const auto entry = [](const std::string& mode_and_name, const Oid& oid) {
    return mode_and_name + '\0' + oid;
  };
  const Oid inner = *store_.Write(ObjectStore::Kind::kTree,
                                  entry("100644 escaped", Blob("x")));
  for (const std::string& text :
       {entry("40000 ..", inner), entry("100644 ../escaped", Blob("x")),
        entry("40000 .GIT", inner),
        entry("120000 a", Blob("..")) + entry("40000 a", inner)}) {
    EXPECT_FALSE(Acquire(*store_.Write(ObjectStore::Kind::kTree, text)).ok());
  }
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(data())) {
    EXPECT_NE(file.path().filename(), "escaped");
  }
}

TEST_F(WorktreeTest, CacheDropsTheLeastRecentlyUsedButNothingInUse) {
  int age = 0;
  for (const char* key : {"newer", "older", "held"}) {
    const Path entry = CacheEntry(data(), "setup", key);
    ASSERT_TRUE(ShareCacheEntry(entry).ok() && MakePrivateFolder(entry).ok());
    ASSERT_TRUE(
        ReplaceFile(entry / "content", std::string(1'000'000, 'x')).ok());
    last_write_time(Path(entry.string() + ".lock"),
                    std::filesystem::file_time_type::clock::now() -
                        std::chrono::hours(++age));
  }
  const auto held = TryLock(CacheEntry(data(), "setup", "held.lock"));
  TrimCache(data(), 2'500'000);
  EXPECT_TRUE(Exists(CacheEntry(data(), "setup", "newer")));
  EXPECT_FALSE(Exists(CacheEntry(data(), "setup", "older")));
  EXPECT_TRUE(Exists(CacheEntry(data(), "setup", "held")));
}

}  // namespace
}  // namespace reprise
