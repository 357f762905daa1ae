#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/report/render.h"

namespace reprise {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string ResultOf(const pb::Summary& summary) {
  if (summary.state() != pb::Summary::finished)
    return pb::Summary::State_Name(summary.state());
  if (summary.blocking() > 0)
    return absl::StrCat(summary.blocking(), " blocking");
  return summary.exit_status() == kExitClean ? "clean" : "unsure";
}

std::string Share(const pb::CalibrationReport::Errors& errors) {
  return errors.comparisons() == 0
             ? "-"
             : absl::StrCat(errors.count(), "/", errors.comparisons());
}

std::string RenderWork(const pb::CalibrationReport::Work& work) {
  std::string out = absl::StrCat(
      "\n", PrintableLine(work.name()), ": ", FormatSeconds(work.p50_seconds()),
      ", ", work.cpu_bound() ? "CPU-bound" : "mostly waits", ", ",
      Plural(work.rounds(), "round"), ", ", FormatPercent(work.outlier_share()),
      " outliers\n  ",
      work.has_smallest_slowdown()
          ? absl::StrCat("smallest slowdown shown: ",
                         FormatPercent(work.smallest_slowdown()),
                         ", with --threshold ",
                         FormatPercent(work.smallest_slowdown_threshold()))
          : "these rounds show no slowdown reliably",
      "\n");
  if (work.statistics().empty()) return out;
  Rows rows = {{"statistic", "spread"}};
  for (const auto& score : work.statistics(0).scores()) {
    rows[0].push_back("threshold " + FormatPercent(score.threshold()));
  }
  for (const auto& statistic : work.statistics()) {
    auto& row = rows.emplace_back(std::vector<std::string>{
        statistic.name(),
        statistic.has_spread() ? FormatPercent(statistic.spread()) : "-"});
    for (const auto& score : statistic.scores()) {
      std::string& cell = row.emplace_back(Share(score.false_alarms()));
      for (const auto& misses : score.misses()) {
        absl::StrAppend(&cell, " +", misses.extra_percent(),
                        "%:", Share(misses));
      }
    }
  }
  return out + Table(std::move(rows), 2);
}

}  // namespace

std::string Render(const pb::CalibrationReport& calibration) {
  std::string out = absl::StrCat(
      "Each cell gives the false alarms on unchanged work, then the misses for "
      "each amount of extra\n"
      "work above the threshold. A comparison takes ",
      calibration.window_rounds(),
      " rounds; reprise's own rule takes what it needs.\n");
  for (const auto& work : calibration.works()) out += RenderWork(work);
  return out;
}

std::string Render(const pb::PreviewReport& preview) {
  std::string out;
  for (const std::string& test : preview.tests())
    out += Indent(PrintableLine(test), 2);
  absl::StrAppend(&out, "\nWould make ", Plural(preview.runs(), "run"), " of ",
                  Plural(preview.tests_size(), "test"), " in about ",
                  FormatSeconds(preview.expected_seconds()), " on ",
                  Plural(preview.slots(), "slot"));
  if (preview.untimed_tests() > 0) {
    absl::StrAppend(&out, ", if the ", Plural(preview.untimed_tests(), "test"),
                    " with no recorded time are quick");
  }
  absl::StrAppend(&out, ".\nWould send ",
                  Plural(preview.objects_to_send(), "git object"), ", ",
                  FormatBytes(preview.bytes_to_send()), ".\n");
  if (!preview.ignored_files().empty())
    out += "Would take along these ignored files:\n";
  for (const std::string& file : preview.ignored_files())
    out += Indent(PrintableLine(file), 2);
  return out;
}

std::string Render(const pb::SweepList& list) {
  if (list.sweeps().empty()) return "No sweeps yet.\n";
  Rows rows = {
      {"ID", "STARTED (UTC)", "RESULT", "TESTS", "RUNS", "TREES", "PROJECT"}};
  for (const auto& entry : list.sweeps()) {
    const pb::Summary& it = entry.summary();
    const bool known = it.state() != pb::Summary::running;
    rows.push_back({entry.id(), it.created(), ResultOf(it),
                    known ? absl::StrCat(it.tests()) : "-",
                    known ? absl::StrCat(it.runs()) : "-",
                    absl::StrJoin(it.arms(), " .. "), it.project()});
  }
  return Table(std::move(rows));
}

std::string Render(const pb::FleetStatus& fleet) {
  Rows agents = {{"AGENT", "STATE", "BUSY", "SLOTS", "LABELS"}};
  for (const auto& it : fleet.agents()) {
    agents.push_back({it.name(), it.state(), absl::StrCat(it.busy()),
                      absl::StrCat(it.slots()),
                      absl::StrJoin(it.labels(), ",")});
  }
  Rows queue = {{"SWEEP", "TOKEN", "PRIORITY", "SLOTS", "DONE", "PROJECT", ""}};
  for (const auto& it : fleet.queue()) {
    queue.push_back(
        {it.id(), it.submitter(), absl::StrCat(it.priority()),
         absl::StrCat(it.slots()),
         absl::StrCat(it.progress().done(), "/", it.progress().planned()),
         it.project(),
         it.progress().activity().substr(0,
                                         it.progress().activity().find('\n'))});
  }
  return absl::StrCat(
      fleet.agents().empty() ? "No agents.\n" : Table(std::move(agents)), "\n",
      fleet.queue().empty() ? "No sweeps in the queue.\n"
                            : Table(std::move(queue)));
}

std::string Render(const pb::TokenList& tokens) {
  if (tokens.tokens().empty()) return "No tokens yet.\n";
  Rows rows = {{"NAME", "ROLE", "CREATED", "EXPIRES", "PROJECTS", "LABELS",
                "REPOSITORIES"}};
  for (const pb::Token& it : tokens.tokens()) {
    const std::string expires = it.has_expires() ? it.expires() : "never";
    rows.push_back(
        {it.name(), pb::Token::Role_Name(it.role()), it.created(),
         it.revoked() ? "revoked" : expires,
         it.projects().empty() ? "all" : absl::StrJoin(it.projects(), ","),
         absl::StrJoin(it.labels(), ","),
         absl::StrJoin(it.repositories(), ",")});
  }
  return Table(std::move(rows));
}

}  // namespace reprise
