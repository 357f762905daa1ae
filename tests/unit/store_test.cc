#include "coordinator/store/store.h"

#include <gmock/gmock.h>

#include "coordinator/store/database.h"
#include "coordinator/store/tokens.h"

namespace reprise {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class StoreTest : public ::testing::Test {
 protected:
  const Path& data() const { return folder_.path(); }

  SweepNumber AddEndedSweep(const std::string& id, int64_t created) {
    const SweepNumber sweep = *store_->AddSweep(id, {}, {}, created);
    for (uint32_t round = 0; round < 50; ++round) {
      StoredRun stored{.round = round};
      stored.run.set_fingerprint(round);
      stored.run.mutable_output()->set_text(std::string(20'000, 'x'));
      store_->AddRun(sweep, stored);
    }
    pb::Report report;
    report.set_id(id);
    store_->EndSweep(sweep, report);
    EXPECT_TRUE(store_->Flush().ok());
    return sweep;
  }

  int Runs(SweepNumber sweep) {
    int runs = 0;
    EXPECT_TRUE(
        store_->ForEachRun(sweep, [&](const StoredRun&) { ++runs; }).ok());
    return runs;
  }

  std::string AllBytes() const {
    std::string bytes;
    for (const std::string& name : ListFolder(data()))
      bytes += *ReadFile(data() / name);
    return bytes;
  }

  TempFolder folder_ = *TempFolder::Make(SystemTempFolder(), "store-test-");
  std::unique_ptr<Store> store_ = *Store::Open(data());
};

TEST_F(StoreTest, RetentionByAgeDropsRunsAndKeepsTheReport) {
  const SweepNumber old = AddEndedSweep("old", 0);
  const SweepNumber recent = AddEndedSweep("recent", 950);
  while (*store_->Prune({.max_age_seconds = 100}, 1'000)) {
  }
  EXPECT_EQ(Runs(old), 0);
  EXPECT_EQ(Runs(recent), 50);
  EXPECT_EQ(store_->LoadReport(old)->id(), "old");
}

TEST_F(StoreTest, RetentionBySizeDropsTheOldestFirst) {
  const SweepNumber first = AddEndedSweep("first", 0);
  const SweepNumber second = AddEndedSweep("second", 0);
  while (*store_->Prune({.max_bytes = 1'500'000}, 0)) {
  }
  EXPECT_EQ(Runs(first), 0);
  EXPECT_EQ(Runs(second), 50);
}

TEST_F(StoreTest, NewerFormatIsRefusedUntouched) {
  AddEndedSweep("a", 0);
  store_.reset();
  std::string file = *ReadFile(Database::FileIn(data()));
  file[63] = 99;  // The low byte of user_version.
  ASSERT_TRUE(ReplaceFile(Database::FileIn(data()), file).ok());
  const std::string before = AllBytes();
  EXPECT_THAT(Store::Open(data()).status().ToString(),
              HasSubstr("a newer reprise"));
  EXPECT_EQ(AllBytes(), before);
}

TEST_F(StoreTest, OpeningAndReadingWaitForNoWriter) {
  AddEndedSweep("a", 0);
  const auto writer = *Database::Open(data());
  EXPECT_TRUE(writer
                  ->Write([&] {
                    const auto reader = Store::Open(data());
                    ASSERT_TRUE(reader.ok()) << reader.status();
                    EXPECT_TRUE((*reader)->Find("a")->has_value());
                  })
                  .ok());
}

TEST_F(StoreTest, CopyIsWholeWhileTheStoreIsOpen) {
  const SweepNumber sweep = AddEndedSweep("a", 0);
  const TempFolder copy = *TempFolder::Make(SystemTempFolder(), "store-copy-");
  ASSERT_TRUE(store_->CopyTo(copy.path()).ok());
  EXPECT_THAT(ListFolder(copy.path()), testing::ElementsAre("reprise.db"));
  store_ = *Store::Open(copy.path());
  EXPECT_EQ(Runs(sweep), 50);
  store_.reset();
}

TEST_F(StoreTest, NoSecretReachesTheDisk) {
  pb::SweepSpec spec;
  spec.mutable_execution()->add_environment()->set_value("hunter2");
  ASSERT_TRUE(store_->AddSweep("a", spec, {}, 0).ok());
  pb::Token token;
  token.set_name("ci");
  const auto tokens = *Tokens::Open(data());
  const std::string secret = *tokens->Create(token);
  EXPECT_EQ(tokens->Check(secret)->name(), "ci");
  EXPECT_THAT(AllBytes(),
              AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr(secret))));
}

TEST_F(StoreTest, ExpiredRevokedAndUnknownTokensAreRefused) {
  const auto tokens = *Tokens::Open(data());
  pb::Token token;
  token.set_name("ci");
  token.set_expires("2001-01-01T00:00:00Z");
  EXPECT_THAT(tokens->Check(*tokens->Create(token)).status().ToString(),
              HasSubstr("expired"));
  token.clear_expires();
  const std::string secret = *tokens->Create(token);
  EXPECT_FALSE(tokens->Create(token).ok());
  ASSERT_TRUE(tokens->Revoke("ci").ok());
  EXPECT_THAT(tokens->Check(secret).status().ToString(), HasSubstr("revoked"));
  EXPECT_FALSE(tokens->Check("").ok());
}

}  // namespace
}  // namespace reprise
