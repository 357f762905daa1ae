#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/civil_time.h"

namespace reprise {

// Reads a date however it is usually written, unless that leaves doubt about
// the day. A time after it is passed over.
absl::StatusOr<absl::CivilDay> ParseDay(absl::string_view text);

// In this machine's time zone.
absl::CivilDay Today();

}  // namespace reprise
