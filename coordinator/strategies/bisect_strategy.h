#pragma once

#include <memory>

#include "coordinator/strategies/strategy.h"

namespace reprise {

// Whether the commits are in order, and one for each arm.
bool IsSoundBisection(const pb::SweepSpec& spec);

// `reprise bisect`: the commit that made a test flaky, failing or slower.
std::unique_ptr<Strategy> MakeBisectStrategy(const pb::SweepSpec& spec);

}  // namespace reprise
