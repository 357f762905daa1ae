#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/runners/runner.h"
#include "agent/runners/suite/output.h"
#include "common/base/test_choice.h"
#include "proto/runners.pb.h"

namespace reprise {

// The tests of one suite in one arm.
struct Found {
  std::vector<pb::Test> tests;
  // Files and tests under which there may be tests that could not be listed.
  // Those that another arm has there are run in this one too, so that a crash
  // cannot pass for a removal. Where there are none, it is a test itself.
  std::vector<pb::Test> unlisted;
  // Names that no arm should use, since they cannot be run one by one.
  std::set<std::string> unusable;
  // The log, if the tree gives no list at all.
  std::optional<std::string> failure;
  // An error if the tree has nothing for this runner at all. It is reported
  // only where no tree has any test.
  absl::Status lack;
};

// A process of a test runner that has ended.
struct Ended {
  Supervisor::Completion completion;
  // The lines of its stdout that were asked for, as written.
  std::vector<std::string> lines;

  bool Clean() const {
    return completion.exit && completion.exit->wait_status == 0;
  }
  // How it ended, and what it printed.
  std::string Log() const;
};

// Lists and runs the tests of one suite, a process for each run. Arms are known
// by number only: a stage may be gone by the next call.
class Harness {
 public:
  Harness(Workspace& workspace, uint32_t suite)
      : workspace_(workspace), number_(suite) {}
  virtual ~Harness() = default;

  // It may give more than `choice` has.
  virtual absl::StatusOr<Found> List(const TestChoice& choice,
                                     uint32_t arm) = 0;
  // Reads what the arm's build has left, before its tests are listed or run.
  virtual absl::Status Load(uint32_t /*arm*/) { return absl::OkStatus(); }
  // Does what the test's run would share with those of other tests.
  virtual absl::Status Approach(const pb::Test& /*test*/, uint32_t /*arm*/,
                                const Round& /*round*/) {
    return absl::OkStatus();
  }
  virtual absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm,
                                      const Round& round) = 0;

 protected:
  // For a listing that runs no test.
  static constexpr double kListSeconds = 1'800;

  const pb::Suite& suite() const;
  Stage& stage(uint32_t arm) const { return workspace_.stage(arm); }
  Path products(uint32_t arm) const { return stage(arm).products(number_); }
  double timeout() const { return workspace_.execution().timeout_seconds(); }
  uint32_t number() const { return number_; }

  // In the suite's folder.
  Launch NewLaunch(uint32_t arm, const Round& round) const;
  // A path for a report, which no other run has.
  Path NewReportPath(uint32_t arm, absl::string_view extension) const;
  // Relative to the root, for a path in the arm's tree or in that of its build.
  std::string FromRoot(uint32_t arm, const Path& path) const;

  struct Watch {
    double seconds = 0;
    // Lines of stdout that hold this are kept.
    std::optional<std::string> lines_with;
    // For the list of tests, and not a run.
    bool listing = false;
  };
  // Its program is the first argument, if not set. One that cannot be started
  // ends with status 127.
  absl::StatusOr<Ended> Execute(Launch launch, uint32_t arm,
                                const Watch& watch);

  // The run that a process comes to, given the runner's word on the test, if
  // any. A pass must end cleanly, unless `excused` by another test's failure.
  pb::Run Conclude(const Ended& ended, uint32_t arm,
                   const std::optional<pb::TestCase>& word, bool began,
                   bool excused = false) const;
  // Says that the suite's folder has no such file, if so.
  absl::Status Lacks(uint32_t arm, absl::string_view manifest) const;
  // For a test that the arm turns out not to have.
  static pb::Run NotFound(const pb::Test& test);

 private:
  Workspace& workspace_;
  uint32_t number_;
  std::shared_ptr<const Filters> filters_;
};

pb::Test NewTest(absl::string_view name, absl::string_view file,
                 absl::string_view handle = "");

}  // namespace reprise
