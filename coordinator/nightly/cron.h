#pragma once

#include <array>
#include <bitset>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace reprise {

// The times that a line of a crontab names, on the clocks of one zone.
class Cron {
 public:
  // Five fields, "@daily" and its like, or "HH:MM" for every day. One that
  // names no day that ever comes is refused.
  static absl::StatusOr<Cron> Parse(const std::string& text,
                                    const std::string& zone);

  // The first time later than `after`. One that the clocks skip comes as they
  // jump, and one that they repeat comes only the first time.
  absl::Time Next(absl::Time after) const;

  const absl::TimeZone& zone() const { return zone_; }

 private:
  enum Field { kMinute, kHour, kDay, kMonth, kWeekday };

  bool Names(absl::CivilDay day) const;

  std::array<std::bitset<60>, 5> fields_;
  // As in cron: where both kinds of day are restricted, either will do.
  bool either_day_ = false;
  absl::TimeZone zone_;
};

}  // namespace reprise
