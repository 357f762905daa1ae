#pragma once

#include <stop_token>

#include "absl/status/status.h"
#include "common/rpc/join.h"
#include "coordinator/services/hub.h"
#include "coordinator/store/schedules.h"
#include "coordinator/store/tokens.h"

namespace reprise {

// What the nights of all schedules share.
struct NightServices {
  Hub& hub;
  ScheduleStore& store;
  Tokens& tokens;
  // Leads to this coordinator, and has no secret.
  Join self;
};

// Begins the schedule's next night, or takes up the one that a restart cut
// short, and sees it to its end. Each step is on disk before the next, and can
// be made twice. A night that cannot run is a result: an error means only that
// it has not ended, because of `stop`, the store, or the schedule's removal.
absl::Status RunNight(const NightServices& services, pb::StoredSchedule& record,
                      const std::stop_token& stop);

}  // namespace reprise
