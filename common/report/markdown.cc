#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/report/ci_formats.h"
#include "common/report/findings.h"
#include "common/report/render.h"

namespace reprise {
namespace {

// GitHub refuses a comment of more than 65,536 characters.
constexpr size_t kMostBytes = 45'000;
constexpr size_t kLineBytes = 400;
constexpr size_t kOutputBytes = 3'000;
constexpr size_t kMostDetails = 10;

// Longer than any run of backticks in `text`.
std::string Ticks(absl::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

// Only in code are mentions, links and tags all left alone.
std::string Code(absl::string_view bytes) {
  const std::string text = PrintableLine(Abridge(bytes, kLineBytes));
  if (text.empty()) return "";
  const std::string ticks = Ticks(text, 1);
  const char* pad = ticks.size() > 1 ? " " : "";
  return absl::StrCat(ticks, pad, text, pad, ticks);
}

std::string Block(absl::string_view bytes, size_t limit, size_t indent) {
  const std::string text = Indent(Abridge(bytes, limit), indent);
  const std::string fence = std::string(indent, ' ') + Ticks(text, 3);
  return absl::StrCat(fence, "text\n", text, fence, "\n");
}

// A list, since a table would need '|' escaped, which renderers differ on.
std::string Item(const Finding& finding) {
  const bool plain = std::ranges::all_of(
      finding.kind, [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
  std::string item =
      absl::StrCat("- **", plain ? finding.kind : Code(finding.kind), "** ",
                   Code(finding.subject), ": ", Code(finding.headline), "\n");
  std::string details;
  for (size_t i = 0; i < std::min(finding.details.size(), kMostDetails); ++i)
    details += Abridge(finding.details[i], kLineBytes) + "\n";
  if (finding.level <= Finding::kUnsure && !finding.output.empty())
    details += "\n" + finding.output;
  return details.empty() ? item : item + Block(details, kOutputBytes, 2);
}

std::string Sections(const pb::Report& report) {
  const std::vector<Finding> findings = AllFindings(report);
  std::string out;
  size_t shown = 0;
  for (const Finding& finding : findings) {
    if (out.size() > kMostBytes) break;
    if (shown == 0 || findings[shown - 1].level != finding.level) {
      if (finding.level == Finding::kFine) break;
      out += std::array{"\n### Blocking\n\n", "\n### Unsure\n\n",
                        "\n### For review\n\n"}[finding.level];
    }
    out += Item(finding);
    ++shown;
  }
  const auto fine =
      std::ranges::count(findings, Finding::kFine, &Finding::level);
  if (const size_t more = findings.size() - fine - shown; more > 0)
    absl::StrAppend(&out, "\nAnd ", more, " more.\n");
  size_t ok = 0;
  double rate = 0;
  for (const pb::Row& row : report.tests()) {
    if (row.verdict() != pb::Row::ok) continue;
    ++ok;
    rate = std::max(rate, row.failure_rate_below());
  }
  if (ok == 0) return out;
  return absl::StrCat(out, "\n**ok**: ", Plural(ok, "test"),
                      ", failing less than ", FormatPercent(rate),
                      " of the time (95%).\n");
}

}  // namespace

std::string ToMarkdown(const pb::Report& report) {
  if (!report.has_error() &&
      (report.has_gate() || report.has_explanation() ||
       report.has_bisection() || report.has_calibration())) {
    return absl::StrCat("## reprise ", Code(report.summary().kind()), "\n\n",
                        Block(Render(report, ReportView()), kMostBytes, 0));
  }
  std::string out = absl::StrCat("## reprise: ", Conclusion(report), "\n");
  if (const std::string title = Title(report); !title.empty())
    absl::StrAppend(&out, "\n", Code(title), "\n");
  out += Sections(report);
  if (!report.notes().empty())
    out += "\n" + Block(absl::StrJoin(report.notes(), "\n"), kOutputBytes, 0);
  if (!report.id().empty())
    out += "\nDetails: " + Code("reprise show " + report.id()) + "\n";
  return out;
}

}  // namespace reprise
