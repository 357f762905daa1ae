#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/report/render.h"

namespace reprise {
namespace {

constexpr size_t kFactorWidth = 11;
// Without `detailed`.
constexpr int kShownInstabilities = 5;

std::string Painted(const std::string& diff, const Style& style) {
  std::string out;
  for (const absl::string_view line :
       absl::StrSplit(diff, '\n', absl::SkipEmpty())) {
    const Style::Colour colour = line.front() == '+'   ? Style::kGreen
                                 : line.front() == '-' ? Style::kRed
                                                       : Style::kFaint;
    absl::StrAppend(&out, "    ", style.Paint(colour, Printable(line)), "\n");
  }
  return out;
}

std::string Render(const pb::Instability& it, bool several_agents,
                   const ReportView& view) {
  std::string out = absl::StrCat("\n", PrintableLine(it.test()), " gave ",
                                 it.distinct_fingerprints(), " results.\n",
                                 Indent(it.meaning(), 0), "\n");
  std::vector<std::vector<std::string>> rows;
  for (const pb::Instability::Group& group : it.groups()) {
    rows.push_back(
        {Plural(group.count(), "run"), group.key(),
         absl::StrCat("first in round ", group.round()),
         several_agents ? "on " + absl::StrJoin(group.agents(), ", ") : "",
         group.summary()});
  }
  if (const uint32_t more = it.distinct_fingerprints() - it.groups_size();
      more > 0)
    rows.push_back({absl::StrCat("and ", more, " more")});
  out += Table(std::move(rows), 2);
  for (const pb::Instability::Group& group : it.groups()) {
    if (group.diff().empty()) continue;
    absl::StrAppend(&out, "\n  From ", it.groups(0).key(), " to ", group.key(),
                    ":\n", Painted(group.diff(), view.style));
    if (!view.detailed) break;
  }
  if (it.proposed_filters().empty()) return out;
  out +=
      "\n  If that is noise, these lines in reprise.toml make the kept outputs "
      "equal:\n    filter = [\n";
  for (const pb::Instability::Filter& filter : it.proposed_filters())
    absl::StrAppend(&out, "      '", Printable(filter.pattern()), "',  # ",
                    Printable(filter.kind()), "\n");
  return out + "    ]\n";
}

std::string Render(const pb::Explanation& it, const Style& style) {
  std::string out = absl::StrCat(PrintableLine(it.test()), "\n");
  if (!it.usual().empty())
    out +=
        Indent("Alone and with fixed seeds, it " + it.usual() + ".", 0) + "\n";
  for (const pb::Explanation::Cause& cause : it.causes()) {
    absl::StrAppend(&out, "  ",
                    style.Paint(Style::kRed, Pad(PrintableLine(cause.factor()),
                                                 kFactorWidth)),
                    PrintableLine(cause.detail()), "\n",
                    Indent(absl::StrCat(cause.differing(), "/", cause.runs(),
                                        " such runs differ, against ",
                                        cause.control_differing(), "/",
                                        cause.control_runs(), " without it\n",
                                        cause.reproduce()),
                           2 + kFactorWidth));
  }
  for (const pb::Explanation::Cleared& cleared : it.cleared()) {
    const std::string what =
        cleared.runs() == 0 ? "not tried"
                            : "no effect in " + Plural(cleared.runs(), "run");
    absl::StrAppend(
        &out, "  ",
        style.Paint(Style::kFaint,
                    Pad(PrintableLine(cleared.factor()), kFactorWidth) + what +
                        (cleared.note().empty()
                             ? ""
                             : ": " + PrintableLine(cleared.note()))),
        "\n");
  }
  if (it.unexplained()) {
    out +=
        "\nIts outcome or output varies in a way that no factor here accounts "
        "for. Look for the clock, threads,\nthe system's randomness, the "
        "network, or files outside the tree.\n";
  }
  return out;
}

std::string Render(const pb::Bisection& it, const Style& style) {
  std::vector<std::vector<std::string>> rows;
  for (const pb::Bisection::Probe& probe : it.probes()) {
    rows.push_back(
        {probe.commit() == it.culprit() ? ">" : "",
         probe.commit().substr(0, 10),
         probe.stepped_over()
             ? "stepped over"
             : absl::StrCat(probe.bad(), "/", probe.runs(),
                            it.symptom() == "slower" ? " slow" : " failed"),
         probe.subject()});
  }
  std::string out =
      absl::StrCat(PrintableLine(it.test()), "\n\n", Table(std::move(rows), 2));
  if (!it.has_culprit()) return out;
  const std::string confidence =
      it.confidence() >= 0.999
          ? "over 99.9"
          : absl::StrCat(std::floor(it.confidence() * 1'000) / 10);
  absl::StrAppend(&out, "\nIt is ", PrintableLine(it.symptom()), " since ",
                  style.Paint(Style::kRed, PrintableLine(it.culprit())),
                  ", with ", confidence, "% confidence:\n",
                  Indent(it.subject(), 2));
  for (const std::string& commit : it.also_possible())
    out += Indent("or since " + commit, 2);
  return out;
}

}  // namespace

std::string RenderCauses(const pb::Report& report, const ReportView& view) {
  if (report.has_explanation()) return Render(report.explanation(), view.style);
  if (report.has_bisection()) return Render(report.bisection(), view.style);
  std::string out;
  int shown = 0;
  for (const pb::Instability& unstable : report.gate().unstable()) {
    if (view.detailed || ++shown <= kShownInstabilities)
      out += Render(unstable, report.agents_size() > 1, view);
  }
  return out;
}

}  // namespace reprise
