#pragma once

#include <string>
#include <vector>

#include "coordinator/strategies/strategy.h"

namespace reprise {

// Lets a strategy be written as a procedure: it asks for runs, and goes on only
// if they are there. What was missing becomes its wants.
class Trials {
 public:
  explicit Trials(const Results& results) : results_(results) {}

  struct Runs {
    // Of the last of the trial's arms, from round 0, and never more than asked
    // for.
    std::vector<Cell> cells;
    bool complete = false;
  };
  // Of the listed test `test`, in `arms`, under the conditions of `trial`.
  Runs Ask(uint32_t test, const std::vector<uint32_t>& arms,
           const pb::Trial& trial, uint32_t rounds);

  const std::vector<Want>& wants() const { return wants_; }

 private:
  const Results& results_;
  std::vector<Want> wants_;
};

// The one listed test that the first selector names; or, with no selector, the
// only one.
absl::StatusOr<uint32_t> OnlyTest(const pb::SweepSpec& spec,
                                  const Results& results);

}  // namespace reprise
