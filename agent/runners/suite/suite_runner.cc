#include "agent/runners/suite/suite_runner.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/runners/pytest/pytest_runner.h"
#include "agent/runners/suite/harnesses.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

// The tests of all arms, by name.
class Union {
 public:
  void Add(uint32_t arm, Found found) {
    for (pb::Test& test : found.tests) Add(arm, std::move(test));
    for (pb::Test& test : found.unlisted)
      unlisted_.emplace_back(arm, std::move(test));
    unusable_.merge(found.unusable);
  }

  void MoveTo(const TestChoice& choice, uint32_t suite, pb::Listing& listing) {
    for (const std::string& name : unusable_) tests_.erase(name);
    std::set<std::string> stand_ins;
    for (auto& [arm, parent] : unlisted_) {
      const std::string name = parent.name();
      if (AddArmUnder(name, arm) || name.empty() || unusable_.contains(name))
        continue;
      if (!tests_.contains(name)) stand_ins.insert(name);
      Add(arm, std::move(parent));
    }
    for (auto& [name, test] : tests_) {
      test.set_suite(suite);
      std::ranges::sort(*test.mutable_arms());
      if (choice.Has(test) ||
          (stand_ins.contains(name) && choice.MayHaveUnder(name, suite))) {
        *listing.add_tests() = std::move(test);
      }
    }
  }

 private:
  static void AddArm(uint32_t arm, pb::Test& test) {
    if (std::ranges::count(test.arms(), arm) == 0) test.add_arms(arm);
  }

  void Add(uint32_t arm, pb::Test test) {
    const std::string name = test.name();
    AddArm(arm, tests_.try_emplace(name, std::move(test)).first->second);
  }

  // False if there is no such test.
  bool AddArmUnder(const std::string& parent, uint32_t arm) {
    bool any = false;
    for (auto it = tests_.lower_bound(parent);
         it != tests_.end() && absl::StartsWith(it->first, parent); ++it) {
      const absl::string_view rest =
          absl::string_view(it->first).substr(parent.size());
      if (!parent.empty() && !absl::StartsWith(rest, "::") &&
          !absl::StartsWith(rest, "/")) {
        continue;
      }
      AddArm(arm, it->second);
      any = true;
    }
    return any;
  }

  std::map<std::string, pb::Test> tests_;
  std::vector<std::pair<uint32_t, pb::Test>> unlisted_;
  std::set<std::string> unusable_;
};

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
      if (!workspace_.stage(arm).build_failure())
        RETURN_IF_ERROR(harness->Load(arm));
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
    Union all;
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
      all.Add(arm, std::move(found));
    }
    all.MoveTo(choice, suite, listing);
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
};

}  // namespace

std::unique_ptr<Runner> MakeSuiteRunner(Workspace& workspace) {
  return std::make_unique<SuiteRunner>(workspace);
}

}  // namespace reprise
