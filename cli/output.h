#pragma once

#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/config/settings.h"
#include "common/report/render.h"

namespace reprise {

class Client;

// For a command that prints a message: see PrintMessage.
inline constexpr Setting kFormat = {"format", Setting::kValue, "text|json",
                                    "How to print the result"};
// In its place, for one that calls PrintReport or PrintHits.
inline constexpr Setting kReportFormat = {
    "format", Setting::kList, "NAME[=FILE]",
    "text, json, markdown, junit, sarif, csv or html; repeatable"};
inline constexpr Setting kLocal = {"local", Setting::kSwitch, "",
                                   "Use this machine, even if there is a fleet",
                                   true};

inline constexpr Setting kCsv = {"csv", Setting::kValue, "FILE",
                                 "Write a calibration's raw timings here"};

// Refuses, before any work is done, a format that a command with the settings
// `known` could not print or write.
absl::Status CheckFormats(const Settings& settings,
                          std::span<const Setting> known);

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

// Gives a sweep's report, or its error, in each format that was asked for, and
// to GitHub Actions. Returns the exit status. `client` has the sweep's single
// runs, which only the charts of `html` need.
absl::StatusOr<int> PrintReport(const Settings& settings, pb::Report report,
                                bool detailed, const Client* client = nullptr);

// The same for the hits of a scan, whose `text` and `json` forms the caller
// makes. The exit status is 1 if any hit is not benign.
absl::StatusOr<int> PrintHits(
    const Settings& settings,
    const google::protobuf::RepeatedPtrField<pb::Hit>& hits,
    const std::string& text, const std::string& json);

// To stderr.
void PrintError(absl::string_view message);
void PrintNotice(absl::string_view message);

// REPRISE_LOG overrides `usual`.
void SetLogLevel(const std::string& usual);

}  // namespace reprise
