#include "common/report/findings.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/exit_status.h"
#include "common/base/selector.h"
#include "common/base/source_file.h"
#include "common/base/text.h"

namespace reprise {
namespace {

std::string Counts(const pb::Tally& tally, bool present) {
  if (!present) return "none";
  if (tally.runs() > 0 && tally.skips() == tally.runs()) return "skipped";
  return absl::StrCat(tally.passes(), "/", tally.runs() - tally.skips());
}

std::string Figures(const pb::Row& row, bool one_arm) {
  std::string out = one_arm ? "" : Counts(row.base(), row.has_base()) + " -> ";
  out += Counts(row.head(), row.has_head());
  if (!row.has_p50_ratio()) {
    if (row.head().has_p50_seconds())
      out += "   " + FormatSeconds(row.head().p50_seconds());
    return out;
  }
  absl::StrAppendFormat(
      &out, "   %s -> %s  x%.3g", FormatSeconds(row.base().p50_seconds()),
      FormatSeconds(row.head().p50_seconds()), row.p50_ratio());
  // A retry of fewer than half of the runs leaves the median where it was.
  if (row.verdict() == pb::Row::masked && row.p50_ratio() < 2) {
    absl::StrAppend(&out, ", slowest ", FormatSeconds(row.base().max_seconds()),
                    " -> ", FormatSeconds(row.head().max_seconds()));
  }
  if (row.verdict() != pb::Row::slower && row.verdict() != pb::Row::faster)
    return out;
  if (row.has_p50_ratio_interval()) {
    absl::StrAppendFormat(&out, " (%.3g to %.3g)",
                          row.p50_ratio_interval().low(),
                          row.p50_ratio_interval().high());
  }
  return absl::StrFormat("%s, minima x%.3g", out, row.min_ratio());
}

bool IsCommand(const std::string& test) {
  return FileOf(test) == test && SourceFileOf(test).empty();
}

// The test's file, if its id or Go's output names one, at the line that a
// failure names.
void Locate(const std::string& test, Finding& finding) {
  static const RE2 kGoPlace(R"((?m)^\s*([\w.-]+_test\.go):(\d+):)");
  if (std::string name;
      FileOf(test) != test && SourceFileOf(test).empty() &&
      RE2::PartialMatch(finding.output, kGoPlace, &name, &finding.line)) {
    finding.file =
        FileOf(test) == "." ? name : absl::StrCat(FileOf(test), "/", name);
    return;
  }
  finding.file = std::string(SourceFileOf(test));
  if (finding.file.empty()) return;
  const std::string mark = finding.file + ":";
  const size_t at = finding.output.rfind(mark);
  if (at == std::string::npos) return;
  const std::string rest = finding.output.substr(at + mark.size(), 9);
  if (uint32_t line = 0; absl::SimpleAtoi(
          rest.substr(0, rest.find_first_not_of("0123456789")), &line)) {
    finding.line = std::max(line, 1U);
  }
}

void AddFailures(const pb::Row& row, Finding& finding) {
  const bool on_head = row.head().failures() > 0;
  for (const pb::Failure& failure :
       (on_head ? row.head() : row.base()).failure_kinds()) {
    finding.details.push_back(
        absl::StrCat(on_head ? "head" : "base", " failed ",
                     Plural(failure.count(), "time"), ": ", failure.summary()));
    if (!failure.rerun().empty()) finding.details.push_back(failure.rerun());
    if (on_head && finding.output.empty()) finding.output = failure.text();
  }
}

std::vector<Finding> RowFindings(const pb::Report& report) {
  std::map<std::string, const pb::Instability*> unstable;
  for (const pb::Instability& it : report.gate().unstable())
    unstable[it.test()] = &it;
  std::vector<Finding> findings;
  for (const pb::Row& row : report.tests()) {
    Finding& finding = findings.emplace_back(RowFinding(report, row));
    AddFailures(row, finding);
    if (const auto found = unstable.find(row.test()); found != unstable.end()) {
      finding.details.push_back(found->second->meaning());
      for (const auto& group : found->second->groups()) {
        finding.details.push_back(
            absl::StrCat(Plural(group.count(), "run"), " gave ", group.key()));
        finding.output += group.diff();
      }
    }
    Locate(row.test(), finding);
    if (!row.suspects().empty()) {
      finding.file = row.suspects(0).file();
      finding.line = std::max(row.suspects(0).line(), 1U);
    }
  }
  return findings;
}

Finding::Level LevelOf(const pb::Report& report) {
  const int status = report.summary().exit_status();
  if (status == kExitClean) return Finding::kNotice;
  return status == kExitBlocked ? Finding::kBlocks : Finding::kUnsure;
}

void AddCauses(const pb::Report& report, std::vector<Finding>& findings) {
  for (const auto& cause : report.explanation().causes()) {
    findings.push_back({LevelOf(report),
                        cause.factor(),
                        report.explanation().test(),
                        cause.detail(),
                        {cause.reproduce()}});
    Locate(report.explanation().test(), findings.back());
  }
  const pb::Bisection& bisection = report.bisection();
  if (!bisection.has_culprit()) return;
  findings.push_back(
      {LevelOf(report), "culprit", bisection.test(),
       absl::StrCat(bisection.symptom(), " since ", bisection.culprit(), " ",
                    bisection.subject())});
  Locate(bisection.test(), findings.back());
}

}  // namespace

std::string Finding::Message() const {
  std::string message = headline;
  for (const std::string& detail : details)
    absl::StrAppend(&message, "\n", detail);
  return message;
}

std::string Title(const pb::Report& report) {
  const pb::Summary& summary = report.summary();
  std::vector<std::string> arms(summary.arms().begin(), summary.arms().end());
  arms.erase(std::unique(arms.begin(), arms.end()), arms.end());
  if (arms.size() > 2) arms.erase(arms.begin() + 1, arms.end() - 1);
  if (summary.tests() == 0) return absl::StrJoin(arms, " .. ");
  return absl::StrCat(absl::StrJoin(arms, " .. "), ", ",
                      Plural(summary.tests(), "test"), ", ",
                      Plural(summary.runs(), "run"), " on ",
                      Plural(report.agents_size(), "agent"), ", ",
                      FormatSeconds(summary.seconds()));
}

std::string Conclusion(const pb::Report& report) {
  const pb::Summary& summary = report.summary();
  if (summary.state() == pb::Summary::running)
    return "Still running: these are the runs so far.";
  if (summary.state() == pb::Summary::cancelled)
    return "Stopped early: these are the runs so far.";
  if (report.has_explanation() && summary.state() == pb::Summary::finished) {
    if (summary.blocking() > 0)
      return Plural(summary.blocking(), "cause") + " found.";
    return summary.exit_status() == kExitClean ? "No cause found: it is stable."
                                               : "No cause found.";
  }
  if (report.has_bisection())
    return summary.blocking() > 0 ? "Found." : "No one commit found.";
  if (report.has_gate() && summary.exit_status() == kExitClean)
    return "Stable.";
  if (summary.exit_status() == kExitClean) return "Nothing blocks.";
  if (summary.exit_status() == kExitBlocked) {
    return summary.blocking() > 1
               ? absl::StrCat(summary.blocking(), " findings block.")
               : "1 finding blocks.";
  }
  if (summary.exit_status() != kExitUnsure) return "No verdict.";
  const auto unsure =
      std::ranges::count(report.tests(), pb::Row::unsure, &pb::Row::verdict);
  if (unsure > 0) return "Unsure of " + Plural(unsure, "test") + ".";
  return report.review().unmapped().empty()
             ? "Unsure."
             : "Unsure: no test speaks for some of the changed code.";
}

Finding RowFinding(const pb::Report& report, const pb::Row& row) {
  Finding finding{Finding::kNotice,
                  pb::Row::Verdict_Name(row.verdict()),
                  row.test(),
                  Figures(row, report.has_gate()),
                  {row.notes().begin(), row.notes().end()}};
  finding.row = &row;
  if (row.verdict() == pb::Row::ok) finding.level = Finding::kFine;
  if (row.verdict() == pb::Row::unsure &&
      !std::ranges::contains(row.freeze().waives(), "unsure")) {
    finding.level = Finding::kUnsure;
  }
  if (row.blocking()) finding.level = Finding::kBlocks;
  std::vector<std::string>& details = finding.details;
  for (const pb::Hit& hit : row.suspects()) {
    details.push_back(absl::StrCat("probable cause: ", hit.file(), ":",
                                   hit.line(), "  ", hit.text()));
  }
  if (row.has_picked()) details.push_back("picked: " + row.picked());
  if (row.head().has_skip_reason())
    details.push_back("skipped: " + row.head().skip_reason());
  if (row.has_runs_to_settle()) {
    details.push_back("about " + Plural(row.runs_to_settle(), "more run") +
                      " would settle it");
  }
  if (!row.blocking() && row.has_failure_rate_below()) {
    details.push_back("head fails less than " +
                      FormatPercent(row.failure_rate_below()) +
                      " of the time (95%)");
  }
  if (row.blocking() &&
      (row.verdict() == pb::Row::masked || row.verdict() == pb::Row::slower)) {
    details.push_back("accept it with: reprise freeze add " +
                      (IsCommand(row.test()) ? "-- " + row.test()
                                             : ShellLine({{row.test()}})));
  }
  return finding;
}

std::vector<Finding> AllFindings(const pb::Report& report) {
  std::vector<Finding> findings = RowFindings(report);
  std::ranges::move(ReviewFindings(report), std::back_inserter(findings));
  AddCauses(report, findings);
  const int status = report.summary().exit_status();
  const bool told =
      std::ranges::contains(findings, LevelOf(report), &Finding::level);
  if (status == kExitNoVerdict || (status != kExitClean && !told)) {
    findings.push_back(
        {LevelOf(report),
         status == kExitNoVerdict ? "no-verdict" : "result",
         "reprise",
         report.has_error() ? report.error() : Conclusion(report),
         {report.notes().begin(), report.notes().end()}});
  }
  std::ranges::stable_sort(findings, {}, &Finding::level);
  return findings;
}

}  // namespace reprise
