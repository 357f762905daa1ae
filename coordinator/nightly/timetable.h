#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "coordinator/store/schedules.h"
#include "proto/schedule.pb.h"

namespace reprise {

// What people may do with schedules. It only changes the store, which a running
// coordinator watches. The calls are those of proto/schedule.proto.
class Timetable {
 public:
  // For the holder of `token`, whose role has been checked; or, without one,
  // for the coordinator's owner.
  Timetable(ScheduleStore& store, std::optional<pb::Token> token)
      : store_(store), token_(std::move(token)) {}

  absl::StatusOr<pb::ScheduleList> Add(const pb::Schedule& schedule);
  absl::StatusOr<pb::ScheduleList> List(const pb::ScheduleName& name);
  absl::StatusOr<pb::ScheduleList> Run(const pb::ScheduleName& name);
  absl::StatusOr<pb::ScheduleList> Remove(const pb::ScheduleName& name);

  // These two are not served, since they are for the owner alone.
  absl::StatusOr<pb::ScheduleList> AddWith(const pb::Schedule& schedule,
                                           const pb::Listeners& listeners);
  absl::StatusOr<pb::ScheduleList> SetListeners(const pb::ScheduleName& name,
                                                const pb::Listeners& listeners);

 private:
  absl::StatusOr<pb::StoredSchedule> Find(const pb::ScheduleName& name);
  absl::StatusOr<pb::ScheduleList> Describe(const pb::StoredSchedule& record,
                                            bool in_full);

  ScheduleStore& store_;
  std::optional<pb::Token> token_;
};

// Whether the token's holder may have the coordinator run this schedule.
absl::Status MaySchedule(const pb::Token& token, const pb::Schedule& schedule);

// Sets the next night to the first of the schedule's times after `now`.
absl::Status PlanNextNight(absl::Time now, pb::StoredSchedule& record);

}  // namespace reprise
