#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/strategies/trials.h"
#include "proto/cause.pb.h"

namespace reprise {

// Compares one test's runs under some condition with its control: runs made
// alone, with fixed seeds. Each call gives nothing while runs are missing.
class Experiment {
 public:
  // `most_runs` is for any one condition.
  Experiment(Trials& trials, uint32_t test, uint32_t most_runs)
      : trials_(trials), test_(test), most_runs_(most_runs) {}

  // Runs the control. The rest needs that done.
  bool Establish(const pb::Trial& control);
  const Cell& usual() const { return usual_; }
  // Of the control's own runs: whether their outcomes differ, or their output.
  bool outcome_varies() const { return outcome_varies_; }
  bool output_varies() const { return !by_output_; }

  // The control's conditions under another label, for the caller to change one.
  pb::Trial Variant(const std::string& label) const;
  bool Differs(const Cell& cell) const;

  enum class Change { kOutcome, kAny };
  // The rounds among the first `rounds` that differ from the usual result.
  // Those with another outcome come first.
  std::optional<std::vector<uint32_t>> Differing(const pb::Trial& trial,
                                                 uint32_t rounds,
                                                 Change change = Change::kAny);

  struct Finding {
    bool shown = false;
    pb::Explanation::Cause counts;  // Only its numbers are set.
    // A run that differs, if it is shown.
    std::string label;
    uint32_t round = 0;
    Cell example;
  };
  // Whether `trial` changes the result. It gives up after `first_look` runs
  // that do not differ.
  std::optional<Finding> Confirm(const pb::Trial& trial, uint32_t first_look);

 private:
  Trials& trials_;
  uint32_t test_;
  uint32_t most_runs_;
  pb::Trial control_;
  Cell usual_;
  bool by_output_ = true;
  bool outcome_varies_ = false;
};

// Whether `a` of `a_runs` is shown to be more than `b` of `b_runs`, by Fisher's
// exact test.
bool ShownMore(uint32_t a, uint32_t a_runs, uint32_t b, uint32_t b_runs);

}  // namespace reprise
