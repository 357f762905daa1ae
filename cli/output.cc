#include "cli/output.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/ci.h"
#include "cli/client/client.h"
#include "common/base/exit_status.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/process/process.h"
#include "common/process/signals.h"
#include "common/report/ci_formats.h"
#include "coordinator/web/html_report.h"

namespace reprise {
namespace {

struct Target {
  std::string format;
  std::string file;  // Empty for stdout.
};

// The files that --format names, and last what goes to stdout.
absl::StatusOr<std::vector<Target>> Targets(const Settings& settings) {
  const std::vector<std::string> known = {"text",  "json", "markdown", "junit",
                                          "sarif", "csv",  "html"};
  std::vector<Target> targets;
  Target printed{"text"};
  for (const std::string& value : settings.List("format")) {
    const auto [name, file] = std::pair<std::string, std::string>(
        absl::StrSplit(value, absl::MaxSplits('=', 1)));
    const std::string format = absl::AsciiStrToLower(name);
    if (!std::ranges::contains(known, format)) {
      return settings.Refuse("format",
                             absl::StrCat("'", name, "' is not one of ",
                                          absl::StrJoin(known, ", ")));
    }
    if (name != value && file.empty())
      return settings.Refuse("format", "no file follows " + value);
    if (!file.empty() && file != "-") {
      targets.push_back({format, file});
    } else if (printed.format == "text" || printed.format == format) {
      printed.format = format;
    } else {
      return settings.Refuse(
          "format",
          absl::StrCat(printed.format, " and ", format,
                       " would both go to stdout; name a file, as in ", format,
                       "=FILE"));
    }
  }
  targets.push_back(printed);
  return targets;
}

absl::Status CheckWritable(const Path& file) {
  Path existing = std::filesystem::absolute(file);
  while (!Exists(existing)) existing = existing.parent_path();
  errno = IsFolder(file) ? EISDIR : ENOTDIR;
  if (Exists(file) != IsFolder(existing) && access(existing.c_str(), W_OK) == 0)
    return absl::OkStatus();
  return Problem(SystemError("write " + file.string()).message(), "",
                 "name another file in --format");
}

// In place, since it may be a link, a pipe or a device.
absl::Status Write(const Path& path, absl::string_view text) {
  std::error_code ignored;
  create_directories(path.parent_path(), ignored);
  const Fd file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.valid() && WriteAll(file.get(), text).ok()) return absl::OkStatus();
  return SystemError("write " + path.string());
}

absl::Status WriteToLog(int fd, absl::string_view text) {
  struct stat info{};
  if (!OnGitHub() || (fstat(fd, &info) == 0 && S_ISREG(info.st_mode)))
    return WriteAll(fd, text);
  return WriteAll(fd, WithoutWorkflowCommands(text));
}

// `own` gives the formats text and json. One target that fails costs no other.
absl::Status Deliver(const Settings& settings, const pb::Report& report,
                     const Client* client,
                     const std::function<std::string(const Target&)>& own) {
  const auto render = [&](const Target& target) {
    if (target.format == "markdown") return ToMarkdown(report);
    if (target.format == "junit") return ToJunit(report);
    if (target.format == "sarif") return ToSarif(report);
    if (target.format == "csv") return ToCsv(report);
    if (target.format != "html") return own(target);
    if (client == nullptr) return RenderHtml(report, {});
    return RenderHtml(report, FetchSeries(report, client->connection()));
  };
  ASSIGN_OR_RETURN(const std::vector<Target> targets, Targets(settings));
  absl::Status status;
  for (const Target& target : targets) {
    status.Update(target.file.empty() ? Print(render(target)).status()
                                      : Write(target.file, render(target)));
  }
  return status;
}

}  // namespace

absl::Status CheckFormats(const Settings& settings,
                          std::span<const Setting> known) {
  const bool reports = std::ranges::any_of(known, [](const Setting& setting) {
    return absl::string_view(setting.value_name) == kReportFormat.value_name;
  });
  if (!reports) return WantsJson(settings).status();
  ASSIGN_OR_RETURN(const std::vector<Target> targets, Targets(settings));
  if ((settings.Has("detach") || settings.Has("dry-run")) &&
      !WantsJson(settings).ok()) {
    return settings.Refuse("format",
                           "--detach and --dry-run print only text or json; "
                           "`reprise watch` gives the other formats");
  }
  std::set<Path> files;
  for (const Target& target : targets) {
    if (target.file.empty()) continue;
    if (!files.insert(Path(target.file).lexically_normal()).second)
      return settings.Refuse("format", target.file + " is named twice");
    RETURN_IF_ERROR(CheckWritable(target.file));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> WantsJson(const Settings& settings) {
  if (settings.List("format").size() > 1) {
    ASSIGN_OR_RETURN(const std::vector<Target> targets, Targets(settings));
    if (targets.size() > 1)
      return settings.Refuse("format", "this command writes no files");
  }
  const auto format = settings.Choice("format", {"text", "json"});
  RETURN_IF_ERROR(format.status());
  return *format == "json";
}

absl::StatusOr<int> Print(absl::string_view text) {
  absl::Status written = WriteToLog(STDOUT_FILENO, text);
  // A reader such as `head` has all that it wants.
  if (written.ok() || errno == EPIPE) return kExitClean;
  return written;
}

absl::StatusOr<int> PrintReport(const Settings& settings, pb::Report report,
                                bool detailed, const Client* client) {
  ASSIGN_OR_RETURN(const bool local, settings.Switch("local"));
  const std::string csv = settings.Has("csv") ? TimingsCsv(report) : "";
  const auto own = [&](const Target& target) {
    if (target.format == "json") {
      google::protobuf::RepeatedPtrField<pb::Timing> timings;
      timings.Swap(report.mutable_timings());
      std::string json = ToJson(report);
      timings.Swap(report.mutable_timings());
      return json;
    }
    if (report.has_error())
      return target.file.empty() ? "" : Printable(report.error()) + "\n";
    return Render(report,
                  {target.file.empty() ? Style::For(STDOUT_FILENO) : Style(),
                   detailed, local ? "reprise show --local" : "reprise show"});
  };
  absl::Status delivered = Deliver(settings, report, client, own);
  // `show` looks at a sweep again, which the job has been told of.
  if (!detailed && !report.has_preview()) TellGitHub(report);
  if (report.has_error()) PrintError(report.error());
  if (report.has_calibration() && !csv.empty()) {
    delivered.Update(Write(settings.Text("csv"), csv));
  } else if (detailed && settings.Has("csv") && !report.has_calibration()) {
    return Problem("--csv is for a calibration's timings", "",
                   "use --format csv=FILE");
  }
  if (!delivered.ok()) {
    return Problem(delivered.message(), "",
                   report.id().empty()
                       ? ""
                       : "the results are stored: reprise show " + report.id());
  }
  return Interrupts() > 0 ? kExitInterrupted : report.summary().exit_status();
}

absl::StatusOr<int> PrintHits(
    const Settings& settings,
    const google::protobuf::RepeatedPtrField<pb::Hit>& hits,
    const std::string& text, const std::string& json) {
  pb::Report report;
  *report.mutable_review()->mutable_hits() = hits;
  report.mutable_review()->set_hits_block(true);
  pb::Summary& summary = *report.mutable_summary();
  summary.set_state(pb::Summary::finished);
  summary.set_blocking(std::ranges::count_if(
      hits, [](const pb::Hit& hit) { return hit.class_() != "benign"; }));
  summary.set_exit_status(summary.blocking() > 0 ? kExitBlocked : kExitClean);
  RETURN_IF_ERROR(Deliver(settings, report, nullptr, [&](const Target& target) {
    return target.format == "json" ? json : text;
  }));
  TellGitHub(report);
  return summary.exit_status();
}

void PrintError(absl::string_view message) {
  if (LogsAsJson() && spdlog::should_log(spdlog::level::err))
    return spdlog::error("{}", std::string(message));
  WriteToLog(
      STDERR_FILENO,
      absl::StrCat(Style::For(STDERR_FILENO).Paint(Style::kRed, "error:"), " ",
                   Printable(message), "\n"))
      .IgnoreError();
}

void PrintNotice(absl::string_view message) {
  if (LogsAsJson()) return spdlog::warn("{}", std::string(message));
  WriteToLog(STDERR_FILENO, Printable(message) + "\n").IgnoreError();
}

void SetLogLevel(const std::string& usual) {
  const std::string chosen = GetEnv("REPRISE_LOG");
  spdlog::set_level(spdlog::level::from_str(chosen.empty() ? usual : chosen));
}

}  // namespace reprise
