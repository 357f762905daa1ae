#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "proto/schedule.pb.h"

namespace reprise {

// Those of `schedule add`: its own, and what it passes on to a night's command.
std::vector<Setting> ScheduleSettings();
absl::StatusOr<pb::Schedule> ReadSchedule(const Invocation& invocation);

std::vector<Setting> ListenerSettings();
absl::StatusOr<pb::Listeners> ReadListeners(const Settings& settings);

}  // namespace reprise
