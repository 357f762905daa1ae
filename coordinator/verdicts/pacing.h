#pragma once

#include "coordinator/verdicts/rates.h"

// How many rounds an adaptive sweep gives a row.

namespace reprise {

// The most rounds spent on an open question. Those about rare events get more:
// a failure or skip seen on head alone, and a slow tail.
inline constexpr int kCap = 300;
inline constexpr int kLongCap = 1000;

// What a row asks for.
struct Need {
  int least = kPlainRounds;  // Rounds, even if nothing is open.
  int cap = 0;               // While a question is open, the most; otherwise 0.
  double rule_out = 0;       // A failure rate that head's passes must exclude.
};

// The rounds that a test which runs on head gets in any case.
int LeastRounds(const Counts& counts);

// The rounds that the row should have at the next look.
int WantedRounds(const Counts& counts, const Need& need);

}  // namespace reprise
