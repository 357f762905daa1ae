#pragma once

#include <memory>

#include "coordinator/strategies/strategy.h"

namespace reprise {

// `reprise explain`: which conditions change one test's outcome or output.
std::unique_ptr<Strategy> MakeExplainStrategy(const pb::SweepSpec& spec);

}  // namespace reprise
