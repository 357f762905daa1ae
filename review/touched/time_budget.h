#pragma once

#include <map>
#include <string>
#include <vector>

#include "review/touched/touched.h"

namespace reprise::touched {

struct TimeBudget {
  // Of all slots together.
  double seconds = 0;
  // Zero: the sweep chooses.
  uint32_t runs = 0;
  // What a run of each test took in earlier sweeps.
  std::map<std::string, double> past_seconds;
};

// Marks as left out the candidates that are not needed and do not fit, taking
// them in order.
std::vector<pb::Pick> Fit(std::vector<Candidate> candidates,
                          const TimeBudget& budget);

}  // namespace reprise::touched
