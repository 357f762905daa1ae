#include "cli/client/call.h"
#include "cli/client/home.h"
#include "cli/client/schedule_settings.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/report/schedule_text.h"
#include "coordinator/identity.h"
#include "coordinator/nightly/timetable.h"
#include "proto/schedule.grpc.pb.h"

namespace reprise {
namespace {

using Stub = pb::Schedules::Stub;
using Answer = absl::StatusOr<pb::ScheduleList>;

constexpr Setting kOwnersData = {
    "data", Setting::kValue, "DIR",
    "Act as the owner of the coordinator that has this folder"};

// Whoever can write to the coordinator's folder is its owner.
Answer AsOwner(const Settings& settings,
               const std::function<Answer(Timetable&)>& act) {
  const Path data = CoordinatorFolder(settings);
  if (!settings.Has("data") && !LoadContact(data).ok()) {
    return Problem(
        "there is no coordinator on this machine",
        "a fleet's coordinator keeps the schedules, and only its owner "
        "says who is notified",
        "use --data on its machine; or, for the rest, set REPRISE_JOIN "
        "or run `reprise login`");
  }
  RETURN_IF_ERROR(LoadContact(data).status());
  ScheduleStore store(data);
  Timetable timetable(store, std::nullopt);
  return act(timetable);
}

template <typename Request, typename Remote>
Answer Ask(const Settings& settings, const Request& request, Remote remote,
           Answer (Timetable::*own)(const Request&)) {
  if (!settings.Has("data")) {
    ASSIGN_OR_RETURN(const std::optional<Join> join,
                     FindJoin(/*for_agent=*/false));
    if (join) return CallOnce(Connection::Dial(*join), remote, request);
  }
  return AsOwner(settings, [&](Timetable& it) { return (it.*own)(request); });
}

absl::StatusOr<int> Show(const Settings& settings, const Answer& list,
                         bool in_full = false) {
  RETURN_IF_ERROR(list.status());
  ASSIGN_OR_RETURN(const bool json, WantsJson(settings));
  if (json) return Print(ToJson(*list));
  return Print(in_full && list->schedules_size() == 1
                   ? Render(list->schedules(0))
                   : Render(*list));
}

absl::StatusOr<pb::ScheduleName> NameIn(const Invocation& invocation) {
  if (invocation.operands.empty() || invocation.operands.front().empty()) {
    return Problem("which schedule?", "",
                   "see the names with `reprise schedule list`");
  }
  pb::ScheduleName name;
  name.set_name(ValidUtf8(invocation.operands.front()));
  return name;
}

absl::StatusOr<int> Add(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const pb::Schedule schedule, ReadSchedule(invocation));
  ASSIGN_OR_RETURN(const pb::Listeners listeners, ReadListeners(settings));
  if (listeners.ByteSizeLong() == 0)
    return Show(settings, Ask(settings, schedule, &Stub::Add, &Timetable::Add));
  return Show(settings, AsOwner(settings, [&](Timetable& it) {
                return it.AddWith(schedule, listeners);
              }));
}

absl::StatusOr<int> List(Invocation& invocation) {
  const pb::ScheduleName name = NameIn(invocation).value_or(pb::ScheduleName());
  return Show(invocation.settings,
              Ask(invocation.settings, name, &Stub::List, &Timetable::List),
              !name.name().empty());
}

absl::StatusOr<int> Run(Invocation& invocation) {
  ASSIGN_OR_RETURN(const pb::ScheduleName name, NameIn(invocation));
  return Show(invocation.settings,
              Ask(invocation.settings, name, &Stub::Run, &Timetable::Run));
}

absl::StatusOr<int> Remove(Invocation& invocation) {
  ASSIGN_OR_RETURN(const pb::ScheduleName name, NameIn(invocation));
  ASSIGN_OR_RETURN(const bool json, WantsJson(invocation.settings));
  ASSIGN_OR_RETURN(
      const pb::ScheduleList removed,
      Ask(invocation.settings, name, &Stub::Remove, &Timetable::Remove));
  return json ? Print(ToJson(removed)) : 0;
}

absl::StatusOr<int> Notify(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const pb::ScheduleName name, NameIn(invocation));
  if (!settings.Has("webhook") && !settings.Has("notify")) {
    return Problem(
        "who should be notified?", "",
        "add --webhook URL or --notify SHELL; --webhook '' for nobody");
  }
  ASSIGN_OR_RETURN(const pb::Listeners listeners, ReadListeners(settings));
  return Show(settings, AsOwner(settings, [&](Timetable& it) {
                return it.SetListeners(name, listeners);
              }));
}

Verb OnSchedule(const std::string& name, std::string summary,
                absl::StatusOr<int> (*run)(Invocation&),
                std::vector<Setting> settings = {}) {
  settings.insert(settings.end(), {kOwnersData, kFormat});
  return {.name = "schedule " + name,
          .summary = std::move(summary),
          .settings = std::move(settings),
          .operand = "NAME",
          .operand_help = "The schedule's name",
          .run = run};
}

}  // namespace

std::vector<Verb> ScheduleVerbs() {
  Verb add = OnSchedule(
      "add", "Have the coordinator fetch and test a branch at set times", Add,
      ScheduleSettings());
  add.examples =
      "  reprise schedule add flaky gate tests --cron 02:30 --zone "
      "Europe/Berlin \\\n"
      "      --repository git@example.org:team/shop.git --bisect --explain\n"
      "  reprise schedule add noise calibrate --cron @daily";
  add.operand = "WORD";
  add.operand_help = "A name; gate, sweep or calibrate; and any tests [all]";
  add.many_operands = add.takes_command = true;
  return {{.name = "schedule",
           .summary = "Run gates, sweeps and calibrations every night"},
          std::move(add),
          OnSchedule("list",
                     "List schedules, or show one's nights and findings", List),
          OnSchedule("run", "Start a night now", Run),
          OnSchedule("remove", "Remove a schedule, and stop its night", Remove),
          OnSchedule("notify",
                     "Replace who hears of a schedule's changes; for the owner",
                     Notify, ListenerSettings())};
}

}  // namespace reprise
