#include "cli/review/replay.h"

#include <re2/re2.h>

#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "agent/runners/trace/trace_runner.h"
#include "cli/client/run_settings.h"
#include "cli/client/submission.h"
#include "cli/output.h"
#include "cli/review/named_file.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace reprise {
namespace {

// Git objects are read whole, so a trace travels in parts of about this size.
constexpr size_t kPartBytes = size_t{1} << 20;

// Null if neither the work tree nor head has the file.
absl::StatusOr<std::unique_ptr<std::istream>> Open(const Path& on_disk,
                                                   const std::string& name,
                                                   const TreeFiles& head) {
  if (!Exists(on_disk)) {
    return head.Has(name)
               ? std::make_unique<std::istringstream>(head.Read(name))
               : nullptr;
  }
  std::error_code error;
  if (std::filesystem::file_size(on_disk, error) > kMaxTreeBytes) {
    return Problem("cannot read " + name,
                   error ? error.message() : "it is past the limit of 4 GiB",
                   error ? "name a trace with --trace"
                         : "record fewer calls, as with --skip");
  }
  auto file = std::make_unique<std::ifstream>(on_disk, std::ios::binary);
  if (!*file) return SystemError("read " + name);
  return file;
}

// Gives the number of calls.
absl::StatusOr<uint32_t> StoreParts(std::istream& trace, ObjectStore& store,
                                    std::vector<TreeEntry>& entries) {
  uint32_t calls = 0;
  bool more = true;
  for (int number = 0; more; ++number) {
    std::string part;
    for (std::string line; part.size() < kPartBytes &&
                           (more = !std::getline(trace, line).fail());) {
      if (number == 0 && part.empty() && absl::StartsWith(line, "\xEF\xBB\xBF"))
        line.erase(0, 3);
      calls += absl::StripAsciiWhitespace(line).empty() ? 0 : 1;
      absl::StrAppend(&part, line, "\n");
    }
    if (trace.bad()) return SystemError("read the trace");
    ASSIGN_OR_RETURN(Oid oid, store.Write(ObjectStore::Kind::kBlob, part));
    entries.push_back({absl::StrFormat("%s/%06d", kTraceFolder, number),
                       TreeEntry::kFile, std::move(oid)});
  }
  return calls;
}

absl::StatusOr<uint32_t> AddTrace(Submission& submission,
                                  const std::string& trace,
                                  const Path& content) {
  const Path& root = submission.repository().root();
  const TreeFiles& head = submission.arms().head_files();
  ObjectStore& store = submission.arms().store();
  ASSIGN_OR_RETURN(const auto lines,
                   Open(content.empty() ? root / trace : content, trace, head));
  if (!lines) {
    return Problem(
        "cannot replay " + trace, "there is no such file",
        "make it with: reprise trace record --module NAME -- COMMAND");
  }
  std::vector<TreeEntry> changes;
  if (head.Has(trace)) changes.push_back({trace});
  ASSIGN_OR_RETURN(const uint32_t calls, StoreParts(*lines, store, changes));
  const std::string name = Path(trace).replace_filename(kCodecsFile);
  ASSIGN_OR_RETURN(const auto codecs, Open(root / name, name, head));
  if (codecs) {
    const std::string text(std::istreambuf_iterator<char>(*codecs), {});
    ASSIGN_OR_RETURN(Oid oid, store.Write(ObjectStore::Kind::kBlob, text));
    changes.push_back({JoinPath(kTraceFolder, kCodecsFile), TreeEntry::kFile,
                       std::move(oid)});
  }
  pb::Source& source =
      *submission.spec().mutable_execution()->mutable_arms(0)->mutable_source();
  ASSIGN_OR_RETURN(*source.mutable_tree(), store.Edit(source.tree(), changes));
  return calls;
}

void ReadDifference(const pb::Failure& failure,
                    pb::ReplayReport::Difference& difference) {
  uint32_t line = 0;
  std::string summary = failure.summary();
  RE2::FullMatch(failure.summary(), R"((?s)line (\d+): (.*))", &line, &summary);
  difference.set_line(line);
  difference.set_summary(summary);
  difference.set_details(failure.text());
  std::string function;
  std::string path;
  if (RE2::FullMatch(summary, R"((\S+) differs at (.*))", &function, &path)) {
    difference.set_fn(function);
    difference.set_path(path);
  }
}

}  // namespace

std::vector<Setting> ReplaySettings() {
  static const std::set<absl::string_view> kWanted = {
      "head", "python",  "setup",        "setup-inputs", "build",
      "env",  "include", "import-roots", "cache-size",   "project",
      "on",   "ssh",     "local",        "priority"};
  std::vector<Setting> settings = {
      kTraceFile,
      {"timeout", Setting::kValue, "SECONDS",
       "Count a call as different after this long [300]", true}};
  std::ranges::copy_if(
      RunSettings(), std::back_inserter(settings),
      [](const Setting& it) { return kWanted.contains(it.name); });
  settings.push_back(kFormat);
  return settings;
}

absl::StatusOr<pb::ReplayReport> Replay(const Invocation& invocation,
                                        const std::string& trace,
                                        const Path& content) {
  Invocation own{.command = {"replay"},
                 .all_settings = invocation.all_settings};
  own.settings.Offer("runner", {"command"}, "the replay");
  for (const Setting& setting : ReplaySettings()) {
    if (invocation.settings.Has(setting.name) &&
        !invocation.settings.IsFromFile(setting.name))
      own.settings.Offer(setting.name, invocation.settings.List(setting.name),
                         absl::StrCat("--", setting.name));
  }
  ASSIGN_OR_RETURN(const auto submission,
                   Submission::Begin(own, Submission::Trees::kHead));
  pb::SweepSpec& spec = submission->spec();
  spec.mutable_gate()->set_runs(1);
  spec.clear_budget_seconds();
  pb::Execution& execution = *spec.mutable_execution();
  execution.set_runner("trace");
  execution.set_arguments(0, trace);
  execution.set_shuffle(false);
  execution.clear_directory();
  RETURN_IF_ERROR(submission->AddArms());
  ASSIGN_OR_RETURN(const uint32_t calls, AddTrace(*submission, trace, content));

  pb::ReplayReport result;
  result.set_trace(ValidUtf8(trace));
  result.set_tree(execution.arms(0).label());
  result.set_calls(calls);
  ASSIGN_OR_RETURN(const pb::Report report, submission->Execute());
  if (report.has_error()) return absl::UnknownError(report.error());
  if (report.tests_size() != 1 || report.tests(0).head().runs() == 0)
    return Problem("the replay did not finish", "it was cancelled", "");
  const pb::Tally& tally = report.tests(0).head();
  result.set_id(report.id());
  if (submission->remote() && !report.agents().empty())
    result.set_agent(report.agents(0).name());
  result.set_same(tally.passes() == tally.runs());
  if (!tally.failure_kinds().empty())
    ReadDifference(tally.failure_kinds(0), *result.mutable_difference());
  return result;
}

std::string ReplaySummary(const pb::ReplayReport& report) {
  const pb::ReplayReport::Difference& difference = report.difference();
  return report.same()
             ? absl::StrCat(Plural(report.calls(), "call"), " of ",
                            report.trace(), " replayed, with no difference")
             : absl::StrCat(report.trace(), ", line ", difference.line(), ": ",
                            difference.summary());
}

std::string Render(const pb::ReplayReport& report) {
  const std::string& details = report.difference().details();
  return absl::StrCat(PrintableLine(absl::StrCat(
                          report.tree(), report.agent().empty() ? "" : " on ",
                          report.agent(), ": ", ReplaySummary(report))),
                      "\n", details.empty() ? "" : "\n" + Indent(details, 2));
}

}  // namespace reprise
