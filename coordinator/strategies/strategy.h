#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/strategies/results.h"
#include "proto/report.pb.h"
#include "proto/spec.pb.h"

namespace reprise {

// A test should have rounds 0 to `rounds` - 1 for a purpose.
struct Want {
  uint32_t test = 0;
  pb::Purpose purpose = pb::MEASURE;
  uint32_t rounds = 0;
  // In place of `test`: a trial that is not in the listing yet.
  std::optional<pb::Test> trial;
};

// What a kind of sweep runs, and what it makes of the results. Strategies are
// pure and keep no state, so a sweep resumes from its stored runs alone.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // Refuses a listing that it cannot work with.
  virtual absl::Status Admit(const Results& /*results*/) const {
    return absl::OkStatus();
  }

  // Called whenever no work is outstanding. The sweep ends once all that is
  // wanted is there.
  virtual std::vector<Want> Plan(const Results& results) const = 0;

  // Adds the findings to a report that has its agents already, and sets its
  // exit status. The sweep may have been cut short.
  virtual void Conclude(const Results& results, pb::Report& report) const = 0;
};

// Refuses a specification that its strategy cannot work with.
absl::StatusOr<std::unique_ptr<Strategy>> MakeStrategy(
    const pb::SweepSpec& spec);

}  // namespace reprise
