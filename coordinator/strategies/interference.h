#pragma once

#include <cstdint>

#include "coordinator/strategies/results.h"

namespace reprise {

// Whether a test's failures are reprise's own doing: the work of a fork, or of
// another slot that runs a copy of it. The test is run alone, in fresh
// processes and beside unrelated load, until it fails there too, or has passed
// so often that chance does not explain the difference.
struct Interference {
  // The test is to be judged on the runs made alone.
  bool shown = false;
  // The rounds alone that it should have before this is asked again.
  uint32_t wanted_rounds = 0;
};

Interference FindInterference(const Results& results, uint32_t test);

}  // namespace reprise
