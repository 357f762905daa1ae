#include "cli/output.h"

#include <spdlog/spdlog.h>

#include "absl/strings/str_cat.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/process/process.h"
#include "common/process/signals.h"

namespace reprise {

absl::StatusOr<bool> WantsJson(const Settings& settings) {
  const auto format = settings.Choice("format", {"text", "json"});
  RETURN_IF_ERROR(format.status());
  return *format == "json";
}

absl::StatusOr<int> Print(absl::string_view text) {
  absl::Status written = WriteAll(STDOUT_FILENO, text);
  // A reader such as `head` has all that it wants.
  if (written.ok() || errno == EPIPE) return kExitClean;
  return written;
}

absl::StatusOr<int> PrintReport(const Settings& settings, pb::Report report,
                                bool detailed) {
  ASSIGN_OR_RETURN(const bool json, WantsJson(settings));
  const std::string csv = settings.Has("csv") ? TimingsCsv(report) : "";
  report.clear_timings();
  if (json) {
    RETURN_IF_ERROR(Print(ToJson(report)).status());
  } else if (!report.has_error()) {
    ASSIGN_OR_RETURN(const bool local, settings.Switch("local"));
    RETURN_IF_ERROR(
        Print(Render(report, {Style::For(STDOUT_FILENO), detailed,
                              local ? "reprise show --local" : "reprise show"}))
            .status());
  }
  if (report.has_error()) PrintError(report.error());
  if (report.has_calibration() && !csv.empty()) {
    const absl::Status written = ReplaceFile(settings.Text("csv"), csv, 0644);
    if (!written.ok()) {
      return Problem(written.message(), "",
                     "the timings are stored: reprise show " + report.id() +
                         " --csv FILE");
    }
  }
  return Interrupts() > 0 ? kExitInterrupted : report.summary().exit_status();
}

void PrintError(absl::string_view message) {
  WriteAll(STDERR_FILENO,
           absl::StrCat(Style::For(STDERR_FILENO).Paint(Style::kRed, "error:"),
                        " ", Printable(message), "\n"))
      .IgnoreError();
}

void PrintNotice(absl::string_view message) {
  WriteAll(STDERR_FILENO, Printable(message) + "\n").IgnoreError();
}

void SetLogLevel(const std::string& usual) {
  const std::string chosen = GetEnv("REPRISE_LOG");
  spdlog::set_level(spdlog::level::from_str(chosen.empty() ? usual : chosen));
}

}  // namespace reprise
