#include "coordinator/nightly/timetable.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "coordinator/nightly/cron.h"
#include "coordinator/nightly/notices.h"
#include "coordinator/nightly/options.h"
#include "coordinator/nightly/repositories.h"
#include "coordinator/store/tokens.h"

namespace reprise {
namespace {

constexpr int kShownNights = 30;
constexpr int kShownFindings = 1'000;

absl::Status Denied(const std::string& what, const std::string& cause,
                    const std::string& next) {
  return Problem(what, cause, next, absl::StatusCode::kPermissionDenied);
}

pb::ScheduleList::Entry EntryOf(const pb::StoredSchedule& record) {
  pb::ScheduleList::Entry entry;
  pb::Schedule& schedule = *entry.mutable_schedule() = record.schedule();
  for (pb::Schedule::Option& option : *schedule.mutable_options()) {
    if (option.name() == "env")
      option.set_value(option.value().substr(0, option.value().find('=')));
  }
  entry.set_added_by(record.added_by());
  absl::TimeZone zone;
  absl::LoadTimeZone(schedule.zone(), &zone);
  entry.set_next(absl::FormatTime(absl::RFC3339_sec,
                                  absl::FromUnixSeconds(record.due()), zone));
  entry.set_asked(record.asked());
  if (!record.listeners().webhook().empty()) entry.add_notifies("webhook");
  if (!record.listeners().command().empty()) entry.add_notifies("command");
  entry.set_undelivered(record.outbox_size());
  entry.set_delivery_error(record.delivery_error());
  return entry;
}

}  // namespace

absl::Status MaySchedule(const pb::Token& token, const pb::Schedule& schedule) {
  const std::string what = "the token " + token.name() +
                           " may not have the schedule " + schedule.name();
  if (token.role() != pb::Token::submit || token.repositories().empty() ||
      !(schedule.repository().empty() ||
        AnyCovers(token.repositories(), schedule.repository()))) {
    return Denied(
        what,
        token.repositories().empty()
            ? "the coordinator's owner has allowed it no repository"
            : "it may fetch only " + absl::StrJoin(token.repositories(), ", "),
        "ask the owner for one from `reprise token create --role "
        "submit --repository URL`");
  }
  if (MaySee(token, schedule.project())) return absl::OkStatus();
  return Denied(
      what,
      "it is limited to the projects " + absl::StrJoin(token.projects(), ", "),
      "name one of them with --project");
}

absl::Status PlanNextNight(absl::Time now, pb::StoredSchedule& record) {
  ASSIGN_OR_RETURN(const Cron cron, Cron::Parse(record.schedule().cron(),
                                                record.schedule().zone()));
  record.set_due(absl::ToUnixSeconds(cron.Next(now)));
  record.set_planned(absl::ToUnixSeconds(now));
  return absl::OkStatus();
}

absl::StatusOr<pb::StoredSchedule> Timetable::Find(
    const pb::ScheduleName& name) {
  ASSIGN_OR_RETURN(const auto all, store_.All());
  for (const pb::StoredSchedule& record : all) {
    if (record.schedule().name() == name.name() &&
        (!token_ || MaySee(*token_, record.schedule().project()))) {
      return record;
    }
  }
  return NoSchedule(name.name());
}

absl::StatusOr<pb::ScheduleList> Timetable::Describe(
    const pb::StoredSchedule& record, bool in_full) {
  const std::string& name = record.schedule().name();
  pb::ScheduleList list;
  pb::ScheduleList::Entry& entry = *list.add_schedules() = EntryOf(record);
  ASSIGN_OR_RETURN(
      const auto nights,
      store_.Nights(name, record.nights(), in_full ? kShownNights : 1));
  entry.mutable_nights()->Assign(nights.begin(), nights.end());
  if (!in_full) return list;
  ASSIGN_OR_RETURN(const pb::ScheduleMemory memory, store_.Memory(name));
  const int shown = std::min(memory.findings_size(), kShownFindings);
  entry.mutable_findings()->Assign(memory.findings().begin(),
                                   memory.findings().begin() + shown);
  entry.set_more_findings(memory.findings_size() - shown);
  *entry.mutable_pooled_sweeps() = memory.pooled_sweeps();
  if (memory.has_calibration())
    *entry.mutable_calibration() = memory.calibration();
  return list;
}

absl::StatusOr<pb::ScheduleList> Timetable::Add(const pb::Schedule& schedule) {
  return AddWith(schedule, {});
}

absl::StatusOr<pb::ScheduleList> Timetable::AddWith(
    const pb::Schedule& schedule, const pb::Listeners& listeners) {
  RETURN_IF_ERROR(CheckSchedule(schedule));
  RETURN_IF_ERROR(CheckListeners(listeners));
  pb::StoredSchedule record;
  if (token_) {
    RETURN_IF_ERROR(MaySchedule(*token_, schedule));
    if (!schedule.submodules().empty()) {
      return Denied("only the coordinator's owner may use --submodules",
                    "a token's schedule may fetch what that token may",
                    "leave it out");
    }
    record.set_added_by(token_->name());
  }
  *record.mutable_schedule() = schedule;
  *record.mutable_listeners() = listeners;
  record.set_id(absl::BytesToHexString(RandomBytes(4)));
  RETURN_IF_ERROR(PlanNextNight(absl::Now(), record));
  RETURN_IF_ERROR(store_.Add(record));
  return Describe(record, /*in_full=*/false);
}

absl::StatusOr<pb::ScheduleList> Timetable::List(const pb::ScheduleName& name) {
  if (!name.name().empty()) {
    ASSIGN_OR_RETURN(const pb::StoredSchedule record, Find(name));
    return Describe(record, /*in_full=*/true);
  }
  ASSIGN_OR_RETURN(const auto all, store_.All());
  pb::ScheduleList list;
  for (const pb::StoredSchedule& record : all) {
    if (token_ && !MaySee(*token_, record.schedule().project())) continue;
    ASSIGN_OR_RETURN(const auto one, Describe(record, /*in_full=*/false));
    list.MergeFrom(one);
  }
  return list;
}

absl::StatusOr<pb::ScheduleList> Timetable::Run(const pb::ScheduleName& name) {
  ASSIGN_OR_RETURN(pb::StoredSchedule record, Find(name));
  if (token_) RETURN_IF_ERROR(MaySchedule(*token_, record.schedule()));
  RETURN_IF_ERROR(store_.Update(
      record, [](pb::StoredSchedule& it) { it.set_asked(true); }));
  return Describe(record, /*in_full=*/false);
}

absl::StatusOr<pb::ScheduleList> Timetable::Remove(
    const pb::ScheduleName& name) {
  ASSIGN_OR_RETURN(const pb::StoredSchedule record, Find(name));
  if (token_ && token_->name() != record.added_by()) {
    return Denied("cannot remove the schedule " + name.name(),
                  record.added_by().empty()
                      ? "the coordinator's owner added it"
                      : "the token " + record.added_by() + " added it",
                  "use that token, or --data on the coordinator's machine");
  }
  ASSIGN_OR_RETURN(pb::ScheduleList removed,
                   Describe(record, /*in_full=*/false));
  RETURN_IF_ERROR(store_.Remove(record));
  return removed;
}

absl::StatusOr<pb::ScheduleList> Timetable::SetListeners(
    const pb::ScheduleName& name, const pb::Listeners& listeners) {
  RETURN_IF_ERROR(CheckListeners(listeners));
  ASSIGN_OR_RETURN(pb::StoredSchedule record, Find(name));
  RETURN_IF_ERROR(store_.Update(record, [&](pb::StoredSchedule& it) {
    *it.mutable_listeners() = listeners;
    it.clear_retry();
  }));
  return Describe(record, /*in_full=*/false);
}

}  // namespace reprise
