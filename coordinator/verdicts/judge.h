#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coordinator/verdicts/series.h"

namespace reprise {

// In order of precedence.
enum class Verdict {
  kSilenced,
  kSkipped,
  kRemoved,
  kBroken,
  kFlaky,
  kMasked,
  kSlower,
  kUnsure,
  kInherited,
  kFixed,
  kFaster,
  kOk,
};

struct Rules {
  int runs = 0;            // Exactly this many rounds; 0 lets the sweep choose.
  double threshold = 0.1;  // The relative change in time that counts.
  double rule_out = 0;     // Run until this failure rate is excluded; 0 is off.
};

// One row of the report.
struct Subject {
  Series rounds;
  // The time to import and collect a test file. Only its speed is judged.
  bool import_time = false;
};

// Head's time divided by base's, with a 95% interval where one can be given.
struct Ratio {
  double value = 1;
  std::optional<double> low;
  std::optional<double> high;
};

struct Judgement {
  // The verdict if the sweep were to stop now.
  Verdict verdict = Verdict::kOk;
  // The rounds that the subject should have before it is judged again. At most
  // the rounds it has when it is settled or capped.
  int wanted_rounds = 0;
  // For kUnsure: about how many more rounds would settle it.
  int rounds_to_settle = 0;
  // The ratios of the medians and of the minima of passing runs, taken on each
  // agent and then pooled. Absent where time was not compared. Always finite.
  std::optional<Ratio> p50_ratio;
  std::optional<Ratio> min_ratio;
  // Where head ran and never failed: its failure rate is below this (95%).
  std::optional<double> failure_rate_below;
  // Why, as a short phrase for the report; empty where the counts say it all.
  std::string reason;
};

// Judges the rows of one sweep together, since they share one false-alarm
// budget. It keeps no state, and stays valid however often it is called as the
// series grow. A series may be longer than was wanted, or empty: then a test is
// kUnsure, and an import time kOk.
std::vector<Judgement> Judge(std::span<const Subject> subjects,
                             const Rules& rules);

}  // namespace reprise
