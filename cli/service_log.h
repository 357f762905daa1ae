#pragma once

#include "absl/status/status.h"
#include "common/config/settings.h"

namespace reprise {

inline constexpr Setting kLogFormat = {"log-format", Setting::kValue,
                                       "text|json",
                                       "How to write the log to stderr [text]"};

// Turns on the log of a command that runs until it is stopped.
absl::Status StartServiceLog(const Settings& settings);

}  // namespace reprise
