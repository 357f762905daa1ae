#pragma once

#include <stop_token>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "coordinator/store/schedules.h"
#include "proto/schedule.pb.h"

namespace reprise {

// An error never repeats the webhook's URL, which is a secret.
absl::Status CheckListeners(const pb::Listeners& listeners);

// Puts a night into the outbox of each listener.
void AddToOutbox(uint32_t night, pb::StoredSchedule& record);

// Delivers the outbox in order. What a listener does not take stays there, to
// be tried again later; so a notice arrives at least once.
absl::Status Deliver(ScheduleStore& store, pb::StoredSchedule& record,
                     const std::stop_token& stop);

}  // namespace reprise
