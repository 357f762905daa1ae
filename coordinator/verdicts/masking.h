#pragma once

#include "coordinator/verdicts/rates.h"
#include "coordinator/verdicts/series.h"
#include "coordinator/verdicts/speed.h"

namespace reprise {

// How head pays for passing where base fails.
enum class Mask { kNone, kRetries, kMedian, kTail };

struct Masking {
  Mask mask = Mask::kNone;
  bool settled = true;  // More rounds are not expected to change `mask`.
};

// Looks for a mask where head fails less than half as often as base. `risk`
// bounds the chance that one is ever shown in an unchanged test.
Masking FindMask(Series rounds, const Counts& counts, const Speed& speed,
                 double risk);

}  // namespace reprise
