#pragma once

#include <memory>

#include "coordinator/strategies/strategy.h"

namespace reprise {

// `reprise gate`: whether the runs of one tree all give the same result.
std::unique_ptr<Strategy> MakeGateStrategy(const pb::SweepSpec& spec);

}  // namespace reprise
