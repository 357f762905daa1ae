#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/workspace/workspace.h"
#include "proto/run.pb.h"

namespace reprise {

using Arms = std::span<const uint32_t>;

struct Round {
  // Never zero. The same sweep seed and round number always give the same.
  uint32_t seed = 1;
  // Nothing may be shared with another run.
  bool fresh = false;
  // What it will be asked to run, in order. They outlive the round.
  std::vector<const pb::Test*> tests;
};

// Knows how to list and run one kind of test. A failing test is a result; an
// error means that there can be none.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual bool NeedsPython() const { return false; }

  virtual absl::StatusOr<pb::Listing> List(
      std::span<const std::string> selectors, Arms arms) = 0;

  virtual void BeginRound(const Round& round, Arms arms) = 0;

  // Does what the test's runs would otherwise do between them, in each of its
  // arms in this order. Gives the reason if they cannot share their imports.
  virtual absl::StatusOr<std::string> Approach(const pb::Test& /*test*/,
                                               Arms /*arms*/) {
    return "";
  }

  // Leaves no process of the run behind. The caller resets the stage.
  virtual absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm) = 0;

  // May amend the test's runs of this round, now that it has them all.
  virtual void Conclude(const pb::Test& /*test*/, pb::Result& /*result*/) {}

  // Runs `tests` in this order in one process, and gives a run for each. A test
  // may come twice.
  virtual absl::StatusOr<std::vector<pb::Run>> RunTogether(
      std::span<const pb::Test> tests, uint32_t arm);

  virtual absl::Status EndRound() { return absl::OkStatus(); }
};

// The runner that the workspace's execution names.
absl::StatusOr<std::unique_ptr<Runner>> MakeRunner(Workspace& workspace);

// A seed that depends on `seed` and `salt`. Never zero.
uint32_t DeriveSeed(uint32_t seed, absl::string_view salt);

// Marks a run as failed because its process ended so, or, with no status, did
// not end in time.
void FailByEnding(std::optional<int> wait_status, double timeout_seconds,
                  pb::Run& run);

}  // namespace reprise
