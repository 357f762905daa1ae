#include "agent/runners/suite/suite_runner.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "agent/runners/pytest/pytest_runner.h"
#include "agent/runners/suite/harnesses.h"
#include "agent/runners/suite/test_union.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

class SuiteRunner : public Runner {
 public:
  explicit SuiteRunner(Workspace& workspace) : workspace_(workspace) {
    for (const pb::Suite& suite : workspace.execution().suites()) {
      const std::string& runner = suite.runner();
      const auto make = runner == "cargo"   ? MakeCargoHarness
                        : runner == "go"    ? MakeGoHarness
                        : runner == "gtest" ? MakeGtestHarness
                        : runner == "junit" ? MakeJunitHarness
                                            : MakeNodeHarness;
      if (runner == "pytest") pytest_ = MakePytestRunner(workspace);
      harnesses_.push_back(
          runner == "pytest" ? nullptr : make(workspace, harnesses_.size()));
    }
  }

  bool NeedsPython() const override { return pytest_ != nullptr; }

  absl::StatusOr<pb::Listing> List(std::span<const std::string> selectors,
                                   Arms arms) override {
    pb::Listing listing;
    lack_.reset();
    for (uint32_t suite = 0; suite < harnesses_.size(); ++suite) {
      const std::vector<std::string> own = SelectorsFor(suite, selectors);
      if (own.empty()) continue;
      if (harnesses_[suite]) {
        RETURN_IF_ERROR(ListSuite(suite, own, arms, listing));
        continue;
      }
      ASSIGN_OR_RETURN(pb::Listing found, pytest_->List(own, arms));
      for (pb::Test& test : *found.mutable_tests()) test.set_suite(suite);
      listing.MergeFrom(found);
    }
    if (listing.tests().empty() && listing.build_failures().empty())
      RETURN_IF_ERROR(lack_.value_or(absl::OkStatus()));
    RETURN_IF_ERROR(KeepInnermost(listing));
    return WithoutFailedArms(std::move(listing), arms);
  }

  void BeginRound(const Round& round, Arms arms) override {
    round_ = round;
    if (pytest_) pytest_->BeginRound(round, arms);
  }

  absl::StatusOr<std::string> Approach(const pb::Test& test,
                                       Arms arms) override {
    ASSIGN_OR_RETURN(Harness* const harness, HarnessOf(test));
    if (harness == nullptr) {
      pytest_is_up_ = true;
      return pytest_->Approach(test, arms);
    }
    // The end of a harness's process takes all others with it.
    if (std::exchange(pytest_is_up_, false)) {
      RETURN_IF_ERROR(pytest_->EndRound());
    }
    for (const uint32_t arm : arms) {
      if (workspace_.stage(arm).build_failure()) continue;
      RETURN_IF_ERROR(harness->Load(arm));
      // Only a run is given the terminal.
      if (!workspace_.context().config.foreground())
        RETURN_IF_ERROR(harness->Approach(test, arm, round_));
    }
    return "";
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm) override {
    ASSIGN_OR_RETURN(Harness* const harness, HarnessOf(test));
    if (harness == nullptr) return pytest_->Run(test, arm);
    RETURN_IF_ERROR(harness->Load(arm));
    return harness->Run(test, arm, round_);
  }

  absl::StatusOr<std::vector<pb::Run>> RunTogether(
      std::span<const pb::Test> tests, uint32_t arm) override {
    for (const pb::Test& test : tests) {
      ASSIGN_OR_RETURN(const Harness* const harness, HarnessOf(test));
      if (harness != nullptr) return Runner::RunTogether(tests, arm);
    }
    return pytest_ ? pytest_->RunTogether(tests, arm)
                   : Runner::RunTogether(tests, arm);
  }

  absl::Status EndRound() override {
    pytest_is_up_ = false;
    return pytest_ ? pytest_->EndRound() : absl::OkStatus();
  }

 private:
  // Null for pytest.
  absl::StatusOr<Harness*> HarnessOf(const pb::Test& test) const {
    if (test.suite() < harnesses_.size()) return harnesses_[test.suite()].get();
    return absl::InvalidArgumentError("a test belongs to no suite");
  }

  std::vector<std::string> SelectorsFor(
      uint32_t suite, std::span<const std::string> selectors) const {
    const std::string& folder =
        workspace_.execution().suites(static_cast<int>(suite)).directory();
    std::vector<std::string> own;
    for (const std::string& selector : selectors) {
      const std::string path(FileOf(selector));
      const bool is_above = path == "." || IsWithin(folder, path);
      const bool is_python = absl::EndsWith(path, ".py");
      if (harnesses_[suite]) {
        // A workspace may have members outside its folder, and JUnit's classes
        // are no paths.
        if (!pytest_ || !is_python) own.push_back(selector);
      } else if (path == selector && is_above) {
        own.push_back(folder);
      } else if (IsWithin(path, folder) &&
                 (is_python || (path == selector && IsFolderOfAnArm(path)))) {
        own.push_back(selector);
      }
    }
    return own;
  }

  bool IsFolderOfAnArm(const std::string& path) const {
    return std::ranges::any_of(
        workspace_.execution().arms(), [&](const pb::Arm& arm) {
          const auto entry =
              workspace_.context().store.Find(arm.source().tree(), path);
          return entry.value_or(std::nullopt)
                     .value_or(TreeEntry{.mode = TreeEntry::kFile})
                     .mode == TreeEntry::kTree;
        });
  }

  absl::Status ListSuite(uint32_t suite,
                         const std::vector<std::string>& selectors, Arms arms,
                         pb::Listing& listing) {
    const pb::Execution& execution = workspace_.execution();
    const pb::Suite& settings = execution.suites(static_cast<int>(suite));
    const TestChoice choice(execution, selectors);
    TestUnion all;
    for (const uint32_t arm : arms) {
      Stage& stage = workspace_.stage(arm);
      if (stage.arm().probe() || !IsFolder(stage.root() / settings.directory()))
        continue;
      RETURN_IF_ERROR(harnesses_[suite]->Load(arm));
      ASSIGN_OR_RETURN(Found found, harnesses_[suite]->List(choice, arm));
      RETURN_IF_ERROR(stage.Reset().status());
      if (found.failure) {
        (*listing.mutable_build_failures())[arm] =
            ValidUtf8(workspace_.context().Redact(*found.failure));
      }
      if (!lack_ || found.lack.ok()) lack_ = found.lack;
      all.Add(arm, std::move(found));
    }
    all.MoveTo(choice, suite, listing);
    return absl::OkStatus();
  }

  // A workspace's runner also finds the tests of the suites inside it.
  absl::Status KeepInnermost(pb::Listing& listing) const {
    if (harnesses_.size() == 1) return absl::OkStatus();
    const auto depth = [&](const pb::Test& test) {
      return workspace_.execution()
          .suites(static_cast<int>(test.suite()))
          .directory()
          .size();
    };
    google::protobuf::RepeatedPtrField<pb::Test> tests;
    tests.Swap(listing.mutable_tests());
    std::map<std::string, pb::Test*> kept;
    for (pb::Test& test : tests) {
      pb::Test*& place = kept[test.name()];
      if (place == nullptr) {
        place = listing.add_tests();
      } else if (depth(*place) == depth(test)) {
        return Problem("two suites have the test " + test.name(), "",
                       "keep one of those [[suites]] in reprise.toml");
      } else if (depth(*place) > depth(test)) {
        continue;
      }
      *place = std::move(test);
    }
    return absl::OkStatus();
  }

  static absl::StatusOr<pb::Listing> WithoutFailedArms(pb::Listing listing,
                                                       Arms arms) {
    const auto& failures = listing.build_failures();
    if (failures.empty()) return listing;
    if (failures.size() == arms.size()) {
      return Problem("no tree gives a list of its tests",
                     failures.at(arms.back()),
                     "check that the runner works in a clean checkout, after "
                     "`setup` and `build`",
                     absl::StatusCode::kFailedPrecondition);
    }
    google::protobuf::RepeatedPtrField<pb::Test> tests;
    tests.Swap(listing.mutable_tests());
    for (pb::Test& test : tests) {
      auto& own = *test.mutable_arms();
      own.erase(
          std::remove_if(own.begin(), own.end(),
                         [&](uint32_t arm) { return failures.contains(arm); }),
          own.end());
      if (!own.empty()) *listing.add_tests() = std::move(test);
    }
    return listing;
  }

  Workspace& workspace_;
  std::vector<std::unique_ptr<Harness>> harnesses_;  // By suite.
  std::unique_ptr<Runner> pytest_;
  bool pytest_is_up_ = false;
  Round round_;
  // Of this listing: an error while each suite and arm has given one.
  std::optional<absl::Status> lack_;
};

}  // namespace

std::unique_ptr<Runner> MakeSuiteRunner(Workspace& workspace) {
  return std::make_unique<SuiteRunner>(workspace);
}

}  // namespace reprise
