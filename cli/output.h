#pragma once

#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/config/settings.h"
#include "common/report/render.h"

namespace reprise {

inline constexpr Setting kFormat = {"format", Setting::kValue, "text|json",
                                    "How to print the result"};
inline constexpr Setting kLocal = {"local", Setting::kSwitch, "",
                                   "Use this machine, even if there is a fleet",
                                   true};

inline constexpr Setting kCsv = {"csv", Setting::kValue, "FILE",
                                 "Write a calibration's raw timings here"};

absl::StatusOr<bool> WantsJson(const Settings& settings);

// To stdout. Gives exit status 0, since a result that cannot be written is
// none.
absl::StatusOr<int> Print(absl::string_view text);

template <typename Message>
absl::StatusOr<int> PrintMessage(const Settings& settings,
                                 const Message& message) {
  ASSIGN_OR_RETURN(const bool json, WantsJson(settings));
  return Print(json ? ToJson(message) : Render(message));
}

// Prints a sweep's report, or its error, and gives the exit status.
absl::StatusOr<int> PrintReport(const Settings& settings, pb::Report report,
                                bool detailed);

// To stderr.
void PrintError(absl::string_view message);
void PrintNotice(absl::string_view message);

// REPRISE_LOG overrides `usual`.
void SetLogLevel(const std::string& usual);

}  // namespace reprise
