#pragma once

#include "coordinator/strategies/strategy.h"

namespace reprise {

// `reprise calibrate`: how often each statistic is wrong about known
// differences.
std::unique_ptr<Strategy> MakeCalibrationStrategy(
    const pb::Calibration& settings);

}  // namespace reprise
