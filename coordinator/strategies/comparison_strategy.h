#pragma once

#include "coordinator/strategies/strategy.h"

namespace reprise {

// `reprise sweep`: a verdict on each test, from base against head.
std::unique_ptr<Strategy> MakeComparisonStrategy(
    const pb::Comparison& settings);

}  // namespace reprise
