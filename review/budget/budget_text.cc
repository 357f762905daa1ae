#include "review/budget/budget_text.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"

namespace reprise {
namespace {

using Lines = std::vector<std::string>;
using Names = google::protobuf::RepeatedPtrField<pb::PublicName>;

constexpr int kFilesShown = 20;

// A class stands for its members.
void AddNames(const char* mark, const Names& names, Lines& lines) {
  std::set<std::pair<std::string, std::string>> shown;
  for (const pb::PublicName& it : names) {
    shown.emplace(it.file(), it.name());
    const size_t dot = it.name().rfind('.');
    if (dot != std::string::npos &&
        shown.contains({it.file(), it.name().substr(0, dot)}))
      continue;
    lines.push_back(absl::StrCat(mark, it.file(), "::", it.name(),
                                 it.has_why() ? ": " : "", it.why()));
  }
}

bool IsOver(const pb::BudgetReport& report) {
  return report.commits().empty() &&
         static_cast<uint32_t>(report.files_size()) > report.max_files();
}

Lines OwnFindings(const pb::BudgetReport& report) {
  Lines lines;
  if (IsOver(report)) {
    const int shown = std::min(report.files_size(), kFilesShown);
    for (int i = 0; i < shown; ++i)
      lines.push_back("changed    " + report.files(i));
    if (shown < report.files_size()) {
      lines.push_back(
          absl::StrCat("changed    ", report.files_size() - shown, " more"));
    }
  }
  AddNames("gone       ", report.removed_symbols(), lines);
  for (const pb::OracleChange& it : report.oracle_changes()) {
    lines.push_back(absl::StrCat(
        it.kind(), std::string(11 - it.kind().size(), ' '), it.file(),
        it.has_line() ? absl::StrCat(":", it.line()) : "",
        it.has_text() ? " had " : "", it.text()));
  }
  return lines;
}

std::string Paragraph(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines)
    absl::StrAppend(&text, "  ", PrintableLine(line), "\n");
  return lines.empty() ? "" : "\n" + text;
}

std::string Advice(const pb::BudgetReport& report) {
  bool over = IsOver(report);
  bool gone = !report.removed_symbols().empty();
  bool oracles = !report.oracle_changes().empty();
  for (const pb::BudgetReport& commit : report.commits()) {
    over |= IsOver(commit);
    gone |= !commit.removed_symbols().empty();
    oracles |= !commit.oracle_changes().empty();
  }
  return absl::StrCat(
      over ? "Split the change, or raise --max-files.\n" : "",
      gone ? "Keep each name where it was, with a re-export such as `from "
             ".new import name`.\n"
           : "",
      oracles ? "A refactor leaves assertions, traces and baselines alone. "
                "Change them in a change of their own.\n"
              : "");
}

}  // namespace

std::string BudgetSummary(const pb::BudgetReport& report) {
  Lines parts = {Plural(report.files_size(), "source file") + " changed"};
  if (report.commits().empty()) {
    parts.push_back(absl::StrCat(IsOver(report) ? "over" : "within",
                                 " the budget of ", report.max_files()));
  } else {
    parts.push_back(absl::StrCat(
        std::ranges::count_if(report.commits(), &pb::BudgetReport::blocking),
        " of ", Plural(report.commits_size(), "step"), " blocked"));
  }
  parts.push_back(report.removed_symbols().empty()
                      ? "no public name gone"
                      : Plural(report.removed_symbols_size(), "public name") +
                            " gone");
  if (!report.oracle_changes().empty()) {
    parts.push_back(Plural(report.oracle_changes_size(), "change") +
                    " to assertions, traces or baselines");
  }
  return absl::StrJoin(parts, ", ");
}

std::vector<std::string> BudgetFindings(const pb::BudgetReport& report) {
  Lines lines;
  std::set<std::string> told;
  for (const pb::BudgetReport& commit : report.commits()) {
    if (!commit.blocking()) continue;
    lines.push_back(absl::StrCat(commit.head(), ": ", BudgetSummary(commit)));
    for (const std::string& line : OwnFindings(commit)) {
      lines.push_back("  " + line);
      told.insert(line);
    }
  }
  for (const std::string& line : OwnFindings(report)) {
    if (!told.contains(line)) lines.push_back(line);
  }
  return lines;
}

std::string Render(const pb::BudgetReport& report) {
  return absl::StrCat(
      PrintableLine(absl::StrCat(report.base(), " .. ", report.head(), ": ",
                                 BudgetSummary(report))),
      "\n", Paragraph(BudgetFindings(report)),
      Paragraph({report.notes().begin(), report.notes().end()}),
      report.blocking() ? "\n" + Advice(report) : "");
}

std::string Render(const pb::BudgetSuggestion& suggestion) {
  return absl::StrCat(
      "# For reprise.toml. Of ", Plural(suggestion.commits(), "recent commit"),
      " to source files, four in five stay within this;\n"
      "# the median is ",
      suggestion.median_files(), ", and the largest changed ",
      suggestion.most_files(), ".\nmax_files = ", suggestion.max_files(), "\n");
}

std::string Render(const pb::SurfaceReport& report) {
  Lines lines;
  AddNames("gone  ", report.removed_symbols(), lines);
  AddNames("new   ", report.added_symbols(), lines);
  return absl::StrCat(Plural(report.names_size(), "public name"), ": ",
                      report.removed_symbols_size(), " gone and ",
                      report.added_symbols_size(), " new since the snapshot\n",
                      Paragraph(lines));
}

}  // namespace reprise
