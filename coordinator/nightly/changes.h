#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "proto/schedule.pb.h"

// What is news in a night. Pure: each gives the changes, and brings `memory` up
// to date, so that nothing is told twice.

namespace reprise {

using Changes = std::vector<pb::Change>;

// For a finished gate or sweep. With `fixed_base` a slowdown shows every night
// until it is mended; otherwise only on the night that it came.
Changes CompareTests(const pb::Report& report, const pb::Night& night,
                     bool fixed_base, pb::ScheduleMemory& memory);

// A freeze is told of a week before it expires, and when it has.
Changes CompareFreezes(const std::vector<pb::Freeze>& freezes,
                       absl::CivilDay today, pb::ScheduleMemory& memory);

// `error` is empty for a night that ran. The same error is told once a day.
Changes CompareErrors(const std::string& error, absl::Time now,
                      pb::ScheduleMemory& memory);

// Whether it says that a test has become worse.
bool IsFinding(const pb::Change& change);

}  // namespace reprise
