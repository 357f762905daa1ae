#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/report/findings.h"
#include "common/report/render.h"

namespace reprise {
namespace {

constexpr size_t kVerdictWidth = 11;
constexpr size_t kMargin = 2 + kVerdictWidth;
constexpr size_t kWidestName = 60;
// Without `detailed`:
constexpr size_t kRowsOfAKind = 20;
constexpr size_t kPicks = 10;
constexpr size_t kTextLines = 14;
// Below this, a change in time is under the floor of any threshold.
constexpr double kShortestTimedSeconds = 0.01;

// The lines about the error; pytest marks them with "E".
std::string Excerpt(const std::string& text) {
  std::vector<absl::string_view> lines =
      absl::StrSplit(text, '\n', absl::SkipWhitespace());
  const auto error = std::ranges::find_if(
      lines, [](auto line) { return line.substr(0, 2) == "E "; });
  const auto end = static_cast<int64_t>(
      std::min<size_t>(error - lines.begin() + kTextLines / 2, lines.size()));
  const int64_t begin =
      std::max<int64_t>(0, end - static_cast<int64_t>(kTextLines));
  for (absl::string_view& line : lines) line = line.substr(0, 200);
  return absl::StrJoin(lines.begin() + begin, lines.begin() + end, "\n");
}

class SweepText {
 public:
  SweepText(const pb::Report& report, const ReportView& view)
      : report_(report), view_(view) {}

  std::string Render() {
    out_ = PrintableLine(Title(report_)) + "\n\n";
    if (report_.has_calibration())
      out_ += reprise::Render(report_.calibration());
    AddRows();
    out_ += RenderCauses(report_, view_);
    AddPicks();
    AddReview();
    AddHazards();
    if (view_.detailed) AddAgents();
    for (const std::string& note : report_.notes()) Paragraph(Indent(note, 0));
    if (!report_.has_calibration()) AddConclusion();
    return std::move(out_);
  }

  std::string RenderPreview() {
    out_ = reprise::Render(report_.preview());
    AddPicks();
    AddReview();
    for (const std::string& note : report_.notes()) Paragraph(Indent(note, 0));
    return std::move(out_);
  }

 private:
  void Paragraph(const std::string& text) {
    if (!text.empty() && !out_.ends_with("\n\n")) out_ += "\n";
    out_ += text;
  }

  void AddRows() {
    std::map<std::pair<bool, pb::Row::Verdict>, std::vector<const pb::Row*>>
        kinds;
    std::vector<const pb::Row*> plain;
    for (const pb::Row& row : report_.tests()) {
      if (!view_.detailed && row.verdict() == pb::Row::ok &&
          row.notes().empty() && row.base().failures() == 0) {
        plain.push_back(&row);
        continue;
      }
      kinds[{!row.blocking(), row.verdict()}].push_back(&row);
      name_width_ =
          std::max(name_width_, std::min(WidthOf(row.test()), kWidestName));
    }
    for (const auto& [kind, rows] : kinds) {
      const size_t shown =
          view_.detailed ? rows.size() : std::min(rows.size(), kRowsOfAKind);
      for (size_t i = 0; i < shown; ++i) AddRow(*rows[i]);
      if (shown < rows.size()) {
        absl::StrAppend(&out_, Label(*rows[0]), "and ", rows.size() - shown,
                        " more\n");
      }
    }
    if (!plain.empty()) AddPlainRows(plain);
  }

  std::string Label(const pb::Row& row) const {
    Style::Colour colour = row.blocking() ? Style::kRed : Style::kYellow;
    if (row.verdict() >= pb::Row::fixed) colour = Style::kGreen;
    return "  " + view_.style.Paint(
                      colour,
                      Pad(pb::Row::Verdict_Name(row.verdict()), kVerdictWidth));
  }

  void AddRow(const pb::Row& row) {
    const Finding finding = RowFinding(report_, row);
    absl::StrAppend(&out_, Label(row),
                    Pad(PrintableLine(row.test()), name_width_), "   ",
                    finding.headline, "\n");
    for (const std::string& detail : finding.details)
      out_ += Indent(detail, kMargin);
    AddFailures("head", row.head(), /*with_text=*/true);
    if (view_.detailed || row.head().failures() == 0)
      AddFailures("base", row.base(), view_.detailed);
  }

  void AddFailures(const char* arm, const pb::Tally& tally, bool with_text) {
    for (const pb::Failure& failure : tally.failure_kinds()) {
      out_ +=
          Indent(absl::StrCat(arm, " failed ", Plural(failure.count(), "time"),
                              ": ", failure.summary()),
                 kMargin);
      if (!failure.rerun().empty())
        out_ += Indent(failure.rerun(), kMargin + 2);
      // A text that many tests share, as that of a failed import, is shown
      // once.
      if (!with_text || failure.text().empty() ||
          !shown_.insert(failure.text()).second)
        continue;
      out_ += view_.style.Paint(
          Style::kFaint,
          Indent(view_.detailed ? failure.text() : Excerpt(failure.text()),
                 kMargin + 2));
      with_text = view_.detailed;
    }
  }

  void AddPlainRows(const std::vector<const pb::Row*>& rows) {
    uint32_t least = UINT32_MAX;
    uint32_t most = 0;
    double rate = 0;
    std::optional<double> slowdown;
    for (const pb::Row* row : rows) {
      least = std::min(least, row->head().passes());
      most = std::max(most, row->head().passes());
      rate = std::max(rate, row->failure_rate_below());
      if (row->has_p50_ratio_interval() &&
          row->base().p50_seconds() >= kShortestTimedSeconds) {
        slowdown = std::max(slowdown.value_or(0),
                            row->p50_ratio_interval().high() - 1);
      }
    }
    const bool one = rows.size() == 1;
    absl::StrAppend(
        &out_, Label(*rows[0]),
        one ? PrintableLine(rows[0]->test()) : Plural(rows.size(), "test"),
        ", ", least == most ? "" : "at least ", least, "/", least,
        one ? ": fails" : " each: they fail", " less than ",
        FormatPercent(rate), " of the time (95%)");
    if (slowdown) {
      absl::StrAppend(&out_, one ? ", and is" : "; those of 10 ms or more are",
                      " at most ", FormatPercent(*slowdown), " slower");
    }
    out_ += "\n";
  }

  // The rows that are shown say this of themselves.
  void AddPicks() {
    if (view_.detailed) return;
    std::vector<std::vector<std::string>> rows;
    for (const pb::Pick& pick : report_.review().picks()) {
      if (!pick.left_out()) rows.push_back({pick.selector(), pick.why()});
    }
    if (rows.empty()) return;
    const size_t more = rows.size() - std::min(rows.size(), kPicks);
    rows.resize(rows.size() - more);
    if (more > 0) rows.push_back({absl::StrCat("and ", more, " more")});
    Paragraph("Picked, the nearest first:\n" + Table(std::move(rows), 2));
  }

  void AddReview() {
    std::string text;
    std::map<std::string, size_t> counts;
    for (const Finding& it : ReviewFindings(report_)) {
      if (++counts[it.kind] > kRowsOfAKind && !view_.detailed) continue;
      const Style::Colour colour = std::array{
          Style::kRed, Style::kYellow, Style::kYellow, Style::kGreen}[it.level];
      absl::StrAppend(
          &text, "  ",
          view_.style.Paint(colour,
                            Pad(PrintableLine(it.kind) + " ", kVerdictWidth)),
          it.subject == it.kind ? "" : PrintableLine(it.subject) + "   ",
          PrintableLine(it.headline), "\n");
      for (const std::string& detail : it.details)
        text += Indent(detail, kMargin);
    }
    for (const auto& [kind, count] : counts) {
      if (view_.detailed || count <= kRowsOfAKind) continue;
      absl::StrAppend(&text, "  ",
                      Pad(PrintableLine(kind) + " ", kVerdictWidth), "and ",
                      count - kRowsOfAKind, " more\n");
    }
    if (!text.empty()) Paragraph("In the change:\n" + text);
  }

  void AddHazards() {
    std::map<std::string, int> hazards;
    for (const pb::Row& row : report_.tests()) {
      if (!row.fork_hazard().empty()) ++hazards[row.fork_hazard()];
    }
    if (!hazards.empty()) out_ += "\n";
    for (const auto& [hazard, count] : hazards) {
      out_ +=
          Indent(absl::StrCat(Plural(count, "test"), " imported ",
                              count == 1 ? "its" : "their",
                              " file anew for each run, because ", hazard, "."),
                 0);
    }
  }

  void AddAgents() {
    absl::StrAppend(&out_, "\nSeed ", report_.summary().seed(), "\n");
    for (const pb::Participant& agent : report_.agents()) {
      std::string line = "Agent " + agent.name();
      for (const pb::Toolchain& it : agent.toolchains()) {
        absl::StrAppend(&line, "; ", it.arm(), " on Python ", it.python(),
                        " with ", Plural(it.packages_size(), "package"));
      }
      out_ += Indent(line, 0);
    }
  }

  void AddConclusion() {
    const pb::Summary& summary = report_.summary();
    std::vector<std::string> undecided;
    for (const pb::Row& row : report_.tests()) {
      if (row.undecided()) undecided.push_back(PrintableLine(row.test()));
    }
    if (!undecided.empty() && summary.state() == pb::Summary::finished) {
      const size_t count = undecided.size();
      if (!view_.detailed && count > 5)
        undecided = {undecided[0], undecided[1], undecided[2], "..."};
      absl::StrAppend(&out_, "\nLeft undecided, ", Plural(count, "test"), ": ",
                      absl::StrJoin(undecided, ", "), "\n");
    }
    Paragraph(view_.style.Paint(Style::kBold, Conclusion(report_)));
    if (!view_.detailed)
      absl::StrAppend(&out_, " Details: ", view_.show_command, " ",
                      PrintableLine(report_.id()));
    out_ += "\n";
  }

  const pb::Report& report_;
  const ReportView& view_;
  std::string out_;
  size_t name_width_ = 0;
  std::set<std::string> shown_;
};

}  // namespace

std::string Render(const pb::Report& report, const ReportView& view) {
  SweepText text(report, view);
  return report.has_preview() ? text.RenderPreview() : text.Render();
}

}  // namespace reprise
