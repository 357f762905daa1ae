#include "cli/review/record.h"

#include <re2/re2.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/workspace/python.h"
#include "cli/client/home.h"
#include "cli/output.h"
#include "cli/review/named_file.h"
#include "cli/review/replay.h"
#include "cli/review/spool.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/process/signals.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using enum Setting::Shape;

constexpr size_t kReasonsShown = 10;
constexpr size_t kFunctionsShown = 20;

absl::Status ReadClock(const Settings& settings,
                       pb::TraceConditions& conditions) {
  if (!settings.Has("clock")) return absl::OkStatus();
  for (const char* format :
       {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
        "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d%ET%H:%M",
        "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    if (absl::Time time;
        absl::ParseTime(format, settings.Text("clock"), &time, nullptr) &&
        time >= absl::UnixEpoch() &&
        time < absl::FromCivil(absl::CivilYear(9999), absl::UTCTimeZone())) {
      conditions.set_clock(absl::ToDoubleSeconds(time - absl::UnixEpoch()));
      return absl::OkStatus();
    }
  }
  return settings.Refuse(
      "clock", "it is not a time such as 2024-05-01 or 2024-05-01T12:00:00Z");
}

absl::StatusOr<pb::Recording> ReadRecording(const Settings& settings,
                                            const UserRepository& repository,
                                            const std::string& trace) {
  pb::Recording recording;
  for (const std::string& names : settings.List("module")) {
    for (const absl::string_view name : absl::StrSplit(names, ',')) {
      recording.add_modules(ValidUtf8(name));
      if (!RE2::FullMatch(std::string(name), R"([\pL\pN_]+(\.[\pL\pN_]+)*)") ||
          absl::EndsWith(name, ".py")) {
        return settings.Refuse(
            "module", absl::StrCat("'", name,
                                   "' is not a name to import, such as "
                                   "shop.price for shop/price.py"));
      }
    }
  }
  for (const std::string& pattern : settings.List("skip"))
    recording.add_skipped(ValidUtf8(pattern));
  recording.set_root(ValidUtf8(repository.root().string()));
  recording.set_codecs(ValidUtf8(
      (repository.root() / trace).replace_filename(kCodecsFile).string()));
  pb::TraceConditions& conditions = *recording.mutable_conditions();
  conditions.set_directory(ValidUtf8(repository.prefix()));
  if (uint32_t seed = 0; absl::SimpleAtoi(GetEnv("PYTHONHASHSEED"), &seed))
    conditions.set_hash_seed(seed);
  if (settings.Has("seed")) {
    ASSIGN_OR_RETURN(const int64_t seed,
                     settings.Integer("seed", 0, 0, UINT32_MAX));
    conditions.set_seed(seed);
  }
  RETURN_IF_ERROR(ReadClock(settings, conditions));
  return recording;
}

std::string FirstLines(const std::set<std::string>& lines) {
  std::vector<std::string> shown(lines.begin(), lines.end());
  if (shown.size() > kReasonsShown) {
    shown[kReasonsShown] =
        absl::StrCat("and ", shown.size() - kReasonsShown, " more");
    shown.resize(kReasonsShown + 1);
  }
  return absl::StrJoin(shown, "\n");
}

absl::Status CheckSpool(const Spool& spool, const pb::Recording& recording,
                        int status) {
  if (!spool.refusals().empty()) {
    return Problem("cannot record every call", FirstLines(spool.refusals()),
                   absl::StrCat("give the type a codec in ", kCodecsFile,
                                " beside the trace, or leave the function or "
                                "class out with --skip NAME"));
  }
  if (status != 0) {
    return Problem("the command failed, so nothing was recorded",
                   absl::StrCat("its exit status is ", status),
                   "make it pass first");
  }
  if (spool.calls() > 0) return absl::OkStatus();
  return Problem(
      "no call of " + absl::StrJoin(recording.modules(), " or ") +
          " was recorded",
      spool.python().empty()
          ? "the command never imported it. A module that is run as the "
            "script is not imported, and Python's -E, -I and -S shut the "
            "recorder out"
          : "it was imported, but nothing outside it called a public function",
      "check --module, and give a command that calls the module");
}

// The command's output goes to stderr, since stdout is for the report.
absl::StatusOr<Spool> RecordOnce(const std::vector<std::string>& words,
                                 pb::Recording recording, const Path& support,
                                 const Path& folder) {
  RETURN_IF_ERROR(Spool::Prepare(folder));
  recording.set_spool(ValidUtf8(folder.string()));
  Command command{words, fs::current_path()};
  Environment& environment = command.environment;
  std::string& path = environment["PYTHONPATH"];
  path = absl::StrCat(support.string(), path.empty() ? "" : ":", path);
  environment["PYTHONDONTWRITEBYTECODE"] = "1";
  environment["PYTHONHASHSEED"] =
      absl::StrCat(recording.conditions().hash_seed());
  environment["REPRISE_RECORD"] = SparseJson(recording);
  ASSIGN_OR_RETURN(const pid_t pid,
                   Start(command, STDIN_FILENO, STDERR_FILENO, STDERR_FILENO));
  int status = 0;
  {
    const OnInterrupt stop(
        [pid] { kill(pid, Interrupts() > 1 ? SIGKILL : SIGTERM); });
    status = Reap(pid);
  }
  if (Interrupts() > 0) return absl::CancelledError("interrupted");
  ASSIGN_OR_RETURN(Spool spool, Spool::Read(folder));
  RETURN_IF_ERROR(CheckSpool(spool, recording, status));
  RETURN_IF_ERROR(
      spool.WriteTrace(recording.conditions(), folder.string() + ".jsonl"));
  return spool;
}

absl::Status CheckAgreement(const std::string& python, const Path& support,
                            const Path& first, const Path& second) {
  ASSIGN_OR_RETURN(
      const Finished compared,
      RunTool({{python, "-B", "-E", "-S", support / "_reprise_trace_diff.py",
                first, second}}));
  if (compared.status != 0)
    return Problem("cannot compare the two recordings", compared.err, "");
  if (compared.out.empty()) return absl::OkStatus();
  return Problem("two recordings of the command disagree", compared.out,
                 "fix what varies, with --seed N or --clock TIME, or leave "
                 "the function out with --skip NAME");
}

absl::Status CheckReplay(const Invocation& invocation, const Spool& spool,
                         const std::string& trace, const Path& content,
                         double seconds) {
  Invocation own{.all_settings = invocation.all_settings};
  own.settings.Offer("local", {"true"}, "the recording");
  own.settings.Offer("python", {spool.python()}, "the recording");
  // Calls that waited for each other would wait for ever.
  own.settings.Offer("timeout",
                     {absl::StrCat(20 + static_cast<int>(20 * seconds))},
                     "the recording");
  ASSIGN_OR_RETURN(const pb::ReplayReport replay, Replay(own, trace, content));
  if (replay.same()) return absl::OkStatus();
  const std::string cause = absl::StrCat(
      "call ", replay.difference().line(), ": ", replay.difference().summary(),
      "\n", replay.difference().details(), FirstLines(spool.doubts()));
  if (spool.overlaps().empty()) {
    return Problem(
        "the recording does not replay, even on the code that made it", cause,
        "the call depends on more than its arguments and the calls before it, "
        "such as a mock or a file; for chance or the time give --seed N or "
        "--clock TIME, or leave the function out with --skip NAME");
  }
  return Problem("cannot record these " +
                     absl::StrJoin(spool.overlaps(), " and ") +
                     ": made one by one, their calls come out differently",
                 cause,
                 "record a command that makes one call at a time, fix what "
                 "varies with --seed N or --clock TIME, or leave the function "
                 "out with --skip NAME");
}

// Readers see the old trace or the new.
absl::Status Install(const Path& from, const Path& to) {
  std::error_code error;
  // A link stays one.
  const Path target = Exists(to) ? fs::weakly_canonical(to, error) : to;
  const Path draft = absl::StrCat(target.string(), ".", getpid());
  fs::create_directories(target.parent_path(), error);
  if (!error) fs::copy_file(from, draft, error);
  if (!error) fs::rename(draft, target, error);
  if (!error) return absl::OkStatus();
  RemoveAll(draft).IgnoreError();
  return Problem("cannot write " + to.string(), error.message(),
                 "name another file with --trace");
}

}  // namespace

std::vector<Setting> RecordSettings() {
  return {
      {"module", kList, "NAME",
       "The module or package whose calls to record; repeatable"},
      kTraceFile,
      {"skip", kList, "NAME",
       "Leave out this function or class; * matches anything; repeatable"},
      {"seed", kValue, "N", "Seed random, numpy and uuid4 before each call"},
      {"clock", kValue, "TIME", "Stop the clock at this time, in UTC"},
      {"check", kSwitch, "",
       "Keep the trace only if a second recording, and a replay, agree"},
      kFormat};
}

absl::StatusOr<pb::RecordReport> Record(const Invocation& invocation,
                                        const UserRepository& repository) {
  const Settings& settings = invocation.settings;
  if (!settings.Has("module") || invocation.command.empty()) {
    return Problem("a recording needs a module and a command", "",
                   "for example: reprise trace record --module shop.price -- "
                   "python -m pytest");
  }
  const std::string trace = TraceFile(repository, settings);
  if (IsFolder(repository.root() / trace))
    return Problem("cannot write " + trace, "it is a folder",
                   "name a file with --trace");
  ASSIGN_OR_RETURN(const pb::Recording recording,
                   ReadRecording(settings, repository, trace));
  ASSIGN_OR_RETURN(const bool check, settings.Switch("check"));
  ASSIGN_OR_RETURN(const Path home, OpenDataFolder(HomePath()));
  ASSIGN_OR_RETURN(const Path support, InstallSupport(home));
  ASSIGN_OR_RETURN(const TempFolder work,
                   TempFolder::Make(SystemTempFolder(), "reprise-trace-"));
  const Instant start = Clock::now();
  ASSIGN_OR_RETURN(const Spool spool,
                   RecordOnce(invocation.command, recording, support,
                              work.path() / "first"));
  const double seconds = ToSeconds(Clock::now() - start);
  const Path made = work.path() / "first.jsonl";

  pb::RecordReport report;
  report.set_trace(ValidUtf8(trace));
  report.set_calls(spool.calls());
  report.mutable_functions()->insert(spool.functions().begin(),
                                     spool.functions().end());
  report.set_repeated(check);
  report.set_replayed(check || !spool.overlaps().empty() ||
                      !spool.doubts().empty());
  if (report.repeated()) {
    RETURN_IF_ERROR(RecordOnce(invocation.command, recording, support,
                               work.path() / "second")
                        .status());
    RETURN_IF_ERROR(CheckAgreement(spool.python(), support, made,
                                   work.path() / "second.jsonl"));
  }
  if (report.replayed())
    RETURN_IF_ERROR(CheckReplay(invocation, spool, trace, made, seconds));
  RETURN_IF_ERROR(Install(made, repository.root() / trace));
  return report;
}

std::string Render(const pb::RecordReport& report) {
  std::vector<std::pair<int64_t, std::string>> counts;
  for (const auto& [name, count] : report.functions())
    counts.emplace_back(-int64_t{count}, name);
  std::ranges::sort(counts);
  counts.resize(std::min(counts.size(), kFunctionsShown));
  std::vector<std::vector<std::string>> rows;
  rows.reserve(counts.size());
  for (const auto& [count, name] : counts)
    rows.push_back({absl::StrCat(-count), name});
  return absl::StrCat(
      PrintableLine(report.trace()), ": ", Plural(report.calls(), "call"),
      " of ", Plural(report.functions_size(), "function"), "\n\n",
      Table(std::move(rows), 2), "\n",
      report.repeated() ? "A second recording agrees. " : "",
      report.replayed()
          ? "The trace replays on this code.\n"
          : "Before you change the code, see that it replays: reprise trace "
            "replay\n");
}

}  // namespace reprise
