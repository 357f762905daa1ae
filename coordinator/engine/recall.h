#pragma once

#include "absl/status/statusor.h"
#include "coordinator/engine/sweep.h"
#include "proto/service.pb.h"

namespace reprise {

// Finding single runs of a sweep again.

// Gives each failure the command that repeats it.
void AddRerunCommands(const pb::Execution& execution, pb::Report& report);

absl::StatusOr<pb::Recollection> RecallRun(Sweep& sweep,
                                           const pb::RunName& name);

pb::RunSeries SeriesOf(const Results& results, const std::string& test);

}  // namespace reprise
