#pragma once

#include <string>

#include "proto/report.pb.h"

namespace reprise {

// In Prometheus's text format, version 0.0.4.
std::string RenderMetrics(const pb::FleetStatus& fleet,
                          const pb::Activity& activity);

}  // namespace reprise
