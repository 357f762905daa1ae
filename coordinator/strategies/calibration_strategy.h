#pragma once

#include "coordinator/strategies/strategy.h"
#include "coordinator/verdicts/calibration.h"

namespace reprise {

// `reprise calibrate`: how often each statistic is wrong about known
// differences.
pb::CalibrationReport CalibrationOf(std::span<const Workload> workloads);

std::unique_ptr<Strategy> MakeCalibrationStrategy(
    const pb::Calibration& settings);

}  // namespace reprise
