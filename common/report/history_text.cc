#include "common/report/history_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/text.h"
#include "common/report/style.h"

namespace reprise {
namespace {

using Rows = std::vector<std::vector<std::string>>;

// Only all runs are 100%, and only none are 0%.
std::string Share(double share) {
  if (share == 0 || share == 1) return share == 0 ? "0%" : "100%";
  return absl::StrFormat("%.1f%%", std::clamp(100 * share, 0.1, 99.9));
}

template <typename Message>
std::string Passes(const Message& it) {
  return absl::StrCat(it.passes(), "/", it.passes() + it.failures());
}

template <typename Message>
std::string Rate(const Message& it) {
  if (!it.has_pass_rate()) return "-";
  return absl::StrCat(Share(it.pass_rate()), " (",
                      Share(it.pass_rate_interval().low()), " to ",
                      Share(it.pass_rate_interval().high()), ")");
}

template <typename Message>
std::string Time(const Message& it) {
  return it.has_p50_seconds() ? FormatSeconds(it.p50_seconds()) : "-";
}

std::string State(const pb::Standing& standing) {
  return absl::StrCat(pb::Standing::State_Name(standing.state()),
                      standing.aside().empty() ? "" : ", ", standing.aside());
}

std::string FirstBadLines(const pb::Standing& standing) {
  if (!standing.has_first_bad()) return "";
  const pb::Standing::FirstBad& it = standing.first_bad();
  if (it.bisected()) {
    return absl::StrCat("  first bad commit: ", ShortCommit(it.commit()), " ",
                        PrintableLine(it.subject()), " (bisection ", it.sweep(),
                        ")\n");
  }
  return absl::StrCat(
      "  first bad commit: ", ShortCommit(it.commit()), ", or one since ",
      ShortCommit(it.last_good()), " that was not measured\n",
      "  to find it: reprise bisect --good ", ShortCommit(it.last_good()),
      " --bad ", ShortCommit(it.commit()), " ",
      PrintableLine(ShellLine({{standing.test()}})), "\n");
}

}  // namespace

std::string Render(const pb::ProjectList& list) {
  if (list.projects().empty()) return "No sweep or gate has finished yet.\n";
  Rows rows = {{"PROJECT", "SWEEPS", "TESTS", "NEWEST (UTC)"}};
  for (const auto& it : list.projects()) {
    rows.push_back({it.name(), absl::StrCat(it.sweeps()),
                    absl::StrCat(it.tests()), it.newest()});
  }
  return Table(std::move(rows));
}

std::string Render(const pb::Ranking& ranking) {
  const std::string title =
      absl::StrCat(PrintableLine(ranking.project()), ": ",
                   Plural(ranking.known_tests(), "test"), " in ",
                   Plural(ranking.sweeps(), "sweep"), "\n\n");
  if (ranking.sweeps() == 0)
    return title + "See which projects have a history with --projects.\n";
  if (ranking.tests().empty()) return title + "None is flaky or broken.\n";
  Rows rows = {
      {"STATE", "PASSED", "PASS RATE (95%)", "TIME", "FIRST BAD", "TEST"}};
  for (const pb::Standing& it : ranking.tests()) {
    rows.push_back(
        {State(it), Passes(it), Rate(it), Time(it),
         it.has_first_bad() ? ShortCommit(it.first_bad().commit()) : "-",
         it.test()});
  }
  return absl::StrCat(title, Table(std::move(rows)),
                      ranking.more() ? "There are more: raise --limit.\n" : "");
}

std::string Render(const pb::TestHistory& history) {
  const pb::Standing& standing = history.standing();
  Rows rows = {{"STARTED (UTC)", "SWEEP", "TREE", "PASSED", "PASS RATE (95%)",
                "TIME", "VERDICT", "NOT COUNTED"}};
  for (const auto& it : history.points()) {
    rows.push_back({it.created(), it.sweep(), it.label(), Passes(it), Rate(it),
                    Time(it),
                    it.has_verdict() ? pb::Row::Verdict_Name(it.verdict()) : "",
                    it.aside()});
  }
  return absl::StrCat(
      PrintableLine(standing.test()), "\n  ", State(standing), ": passed ",
      Passes(standing), ", ", Rate(standing),
      standing.has_p50_seconds() ? ", in " + Time(standing) : "", "\n",
      FirstBadLines(standing), "\n", Table(std::move(rows)),
      history.more() ? "There are older points: raise --limit.\n" : "");
}

}  // namespace reprise
