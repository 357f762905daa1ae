#include "common/report/schedule_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "common/report/history_text.h"
#include "common/report/render.h"

namespace reprise {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using Entry = pb::ScheduleList::Entry;

// These keep a notice within what Slack shows.
constexpr int kToldChanges = 20;
constexpr size_t kLineBytes = 500;

std::string Spaced(const std::string& name) {
  return absl::StrReplaceAll(name, {{"_", " "}});
}

std::string Line(size_t indent, const std::string& text) {
  return Indent(PrintableLine(Abridge(text, kLineBytes)), indent);
}

std::string ChangeText(const pb::Change& change, const pb::Night& night) {
  const std::string kind = Spaced(pb::Change::Kind_Name(change.kind()));
  if (change.kind() == pb::Change::could_not_run)
    return Indent(kind + ": " + night.error(), 0);
  const bool is_new = change.kind() >= pb::Change::broken &&
                      change.kind() <= pb::Change::unstable;
  std::string out =
      Line(0, absl::StrCat(is_new ? "newly " : "", kind,
                           change.test().empty() ? "" : ": ", change.test()));
  if (!change.detail().empty()) out += Line(4, change.detail());
  if (!change.culprit().empty()) {
    out += Line(4, absl::StrCat("since ", ShortCommit(change.culprit()), " ",
                                change.subject()));
  }
  for (const std::string& cause : change.causes())
    out += Line(4, "cause: " + cause);
  for (const std::string& note : change.notes()) out += Line(4, note);
  return out;
}

std::string Commits(const pb::Night& night) {
  if (night.base().empty() || night.base() == night.commit())
    return ShortCommit(night.commit());
  return ShortCommit(night.base()) + ".." + ShortCommit(night.commit());
}

std::string Outcome(const pb::Night& night) {
  if (night.state() == pb::Night::failed) return "could not run";
  if (night.state() != pb::Night::finished)
    return Spaced(pb::Night::State_Name(night.state()));
  if (night.changes().empty()) return "no change";
  return Plural(night.changes_size() + night.more_changes(), "change");
}

std::string Source(const pb::Schedule& schedule) {
  if (schedule.repository().empty()) return "built-in work";
  return absl::StrCat(schedule.repository(),
                      schedule.branch().empty() ? "" : " ", schedule.branch());
}

std::string Job(const pb::Schedule& schedule) {
  std::vector<std::string> words = {pb::Schedule::Kind_Name(schedule.kind())};
  words.append_range(schedule.tests());
  for (const pb::Schedule::Option& it : schedule.options()) {
    words.push_back((it.name().size() == 1 ? "-" : "--") + it.name());
    if (it.value() != "true") words.push_back(it.value());
  }
  if (schedule.bisect()) words.emplace_back("--bisect");
  if (schedule.explain()) words.emplace_back("--explain");
  if (!schedule.command().empty()) words.emplace_back("--");
  words.append_range(schedule.command());
  return ShellLine(words);
}

std::string Next(const Entry& entry) {
  return entry.asked() ? "now" : entry.next();
}

std::string Listening(const Entry& entry) {
  if (entry.notifies().empty()) return "nobody";
  return absl::StrCat(absl::StrJoin(entry.notifies(), ", "),
                      entry.delivery_error().empty() ? "" : " (failing)");
}

std::string FindingsTable(const Entry& entry) {
  if (entry.findings().empty()) return "";
  Rows rows = {{"OPEN FINDING", "SINCE NIGHT", "COMMIT", "TEST"}};
  for (const pb::Finding& it : entry.findings()) {
    rows.push_back({pb::Change::Kind_Name(it.kind()), absl::StrCat(it.night()),
                    ShortCommit(it.commit()), it.test()});
  }
  if (entry.more_findings() > 0)
    rows.push_back(
        {absl::StrCat("and ", entry.more_findings(), " more"), "", "", ""});
  return "\n" + Table(std::move(rows));
}

}  // namespace

std::string NoticeText(const pb::Schedule& schedule, const pb::Night& night) {
  std::string out =
      Line(0, absl::StrCat(schedule.name(), ", night ", night.number(), ": ",
                           schedule.project(),
                           night.commit().empty() ? "" : " ", Commits(night)));
  const int told = std::min(night.changes_size(), kToldChanges);
  for (int at = 0; at < told; ++at) out += ChangeText(night.changes(at), night);
  if (const uint32_t more = night.changes_size() - told + night.more_changes())
    absl::StrAppend(&out, "and ", more, " more\n");
  for (const std::string& note : night.notes()) out += Line(0, note);
  if (!night.sweep().empty())
    out += "Details: reprise show " + night.sweep() + "\n";
  return ValidUtf8(out);
}

std::string Render(const pb::ScheduleList& list) {
  if (list.schedules().empty()) return "No schedules yet.\n";
  Rows rows = {
      {"NAME", "KIND", "CRON", "NEXT", "LAST NIGHT", "NOTIFIES", "SOURCE"}};
  for (const Entry& entry : list.schedules()) {
    const pb::Schedule& it = entry.schedule();
    rows.push_back({it.name(), pb::Schedule::Kind_Name(it.kind()),
                    it.cron() + " " + it.zone(), Next(entry),
                    entry.nights().empty() ? "-" : Outcome(entry.nights(0)),
                    Listening(entry), Source(it)});
  }
  return Table(std::move(rows));
}

std::string Render(const Entry& entry) {
  const pb::Schedule& it = entry.schedule();
  std::string out = Table(
      {{"schedule", it.name()},
       {"runs", Job(it)},
       {"on", Source(it)},
       {"project", it.project()},
       {"at", absl::StrCat(it.cron(), " ", it.zone(), "; next ", Next(entry))},
       {"added by", entry.added_by().empty() ? "the owner" : entry.added_by()},
       {"notifies", Listening(entry)}});
  if (!entry.delivery_error().empty()) {
    out += Line(0, absl::StrCat(Plural(entry.undelivered(), "notice"),
                                " waiting: ", entry.delivery_error()));
  }
  if (entry.nights().empty()) return out;
  Rows rows = {{"NIGHT", "STARTED (UTC)", "COMMITS", "SWEEP", "RESULT"}};
  for (const pb::Night& night : entry.nights()) {
    rows.push_back({absl::StrCat(night.number()), night.started(),
                    Commits(night), night.sweep(), Outcome(night)});
  }
  absl::StrAppend(&out, "\n", Table(std::move(rows)), FindingsTable(entry));
  const pb::Night& last = entry.nights(0);
  if (!last.changes().empty() || !last.notes().empty())
    out += "\n" + NoticeText(it, last);
  if (last.changes().empty() && !last.error().empty())
    out += "\n" + Indent(last.error(), 0);
  if (entry.has_calibration()) {
    absl::StrAppend(&out, "\nPooled over ",
                    Plural(entry.pooled_sweeps_size(), "night"), ". ",
                    Render(entry.calibration()));
  }
  return out;
}

}  // namespace reprise
