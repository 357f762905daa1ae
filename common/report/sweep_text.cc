#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/report/render.h"

namespace reprise {
namespace {

constexpr size_t kVerdictWidth = 11;
constexpr size_t kMargin = 2 + kVerdictWidth;
constexpr size_t kWidestName = 60;
// Without `detailed`:
constexpr size_t kRowsOfAKind = 20;
constexpr size_t kTextLines = 14;
// Below this, a change in time is under the floor of any threshold.
constexpr double kShortestTimedSeconds = 0.01;

std::string Counts(const pb::Tally& tally, bool present) {
  if (!present) return "none";
  if (tally.runs() > 0 && tally.skips() == tally.runs()) return "skipped";
  return absl::StrCat(tally.passes(), "/", tally.runs() - tally.skips());
}

std::string Figures(const pb::Row& row) {
  std::string out = absl::StrCat(Counts(row.base(), row.has_base()), " -> ",
                                 Counts(row.head(), row.has_head()));
  if (!row.has_p50_ratio()) {
    if (row.head().has_p50_seconds())
      out += "   " + FormatSeconds(row.head().p50_seconds());
    return out;
  }
  absl::StrAppendFormat(
      &out, "   %s -> %s  x%.3g", FormatSeconds(row.base().p50_seconds()),
      FormatSeconds(row.head().p50_seconds()), row.p50_ratio());
  if (row.verdict() != pb::Row::slower && row.verdict() != pb::Row::faster)
    return out;
  if (row.has_p50_ratio_interval()) {
    absl::StrAppendFormat(&out, " (%.3g to %.3g)",
                          row.p50_ratio_interval().low(),
                          row.p50_ratio_interval().high());
  }
  return absl::StrFormat("%s, minima x%.3g", out, row.min_ratio());
}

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
    AddTitle();
    if (report_.has_calibration())
      out_ += reprise::Render(report_.calibration());
    AddRows();
    AddHazards();
    if (view_.detailed) AddAgents();
    for (const std::string& note : report_.notes())
      out_ += "\n" + Indent(note, 0);
    if (!report_.has_calibration()) AddConclusion();
    return std::move(out_);
  }

 private:
  void AddTitle() {
    const pb::Summary& summary = report_.summary();
    std::vector<std::string> arms(summary.arms().begin(), summary.arms().end());
    arms.erase(std::unique(arms.begin(), arms.end()), arms.end());
    absl::StrAppend(&out_, PrintableLine(absl::StrJoin(arms, " .. ")), ", ",
                    Plural(summary.tests(), "test"), ", ",
                    Plural(summary.runs(), "run"), " on ",
                    Plural(report_.agents_size(), "agent"), ", ",
                    FormatSeconds(summary.seconds()), "\n\n");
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
    absl::StrAppend(&out_, Label(row),
                    Pad(PrintableLine(row.test()), name_width_), "   ",
                    Figures(row), "\n");
    for (const std::string& note : row.notes()) out_ += Indent(note, kMargin);
    if (row.head().has_skip_reason())
      out_ += Indent("skipped: " + row.head().skip_reason(), kMargin);
    if (row.has_runs_to_settle()) {
      out_ += Indent("about " + Plural(row.runs_to_settle(), "more run") +
                         " would settle it",
                     kMargin);
    }
    if (!row.blocking() && row.has_failure_rate_below()) {
      out_ += Indent(absl::StrCat("head fails less than ",
                                  FormatPercent(row.failure_rate_below()),
                                  " of the time (95%)"),
                     kMargin);
    }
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
    const auto unsure =
        std::ranges::count(report_.tests(), pb::Row::unsure, &pb::Row::verdict);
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
    std::string line = "Nothing blocks.";
    if (summary.exit_status() == kExitUnsure) {
      line = unsure > 0
                 ? absl::StrCat("Unsure of ", Plural(unsure, "test"), ".")
                 : "Unsure.";
    }
    if (summary.blocking() > 0) {
      line = Plural(summary.blocking(), "finding") +
             (summary.blocking() == 1 ? " blocks." : " block.");
    }
    if (summary.state() == pb::Summary::running)
      line = "Still running: these are the runs so far.";
    if (summary.state() == pb::Summary::cancelled)
      line = "Stopped early: these are the runs so far.";
    absl::StrAppend(&out_, "\n", view_.style.Paint(Style::kBold, line));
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
  return report.has_preview() ? Render(report.preview())
                              : SweepText(report, view).Render();
}

}  // namespace reprise
