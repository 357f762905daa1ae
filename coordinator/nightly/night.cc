#include "coordinator/nightly/night.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/limited.h"
#include "coordinator/nightly/changes.h"
#include "coordinator/nightly/follow_up.h"
#include "coordinator/nightly/launcher.h"
#include "coordinator/nightly/notices.h"
#include "coordinator/nightly/options.h"
#include "coordinator/nightly/pool.h"
#include "coordinator/nightly/timetable.h"
#include "coordinator/nightly/workbench.h"
#include "review/freeze/freeze_file.h"

namespace reprise {
namespace {

constexpr size_t kKeptChanges = 100;
constexpr int kPooledNights = 30;

class NightRun {
 public:
  NightRun(const NightServices& services, pb::StoredSchedule& record,
           const std::stop_token& stop)
      : services_(services),
        record_(record),
        schedule_(record.schedule()),
        stop_(stop),
        launcher_(services.hub, services.tokens, services.self, record, stop) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(memory_, services_.store.Memory(schedule_.name()));
    RETURN_IF_ERROR(record_.running() ? Resume() : Begin());
    if (night_.state() == pb::Night::running) RETURN_IF_ERROR(Measure());
    RETURN_IF_ERROR(FollowUp(
        schedule_, night_,
        {.submit = [&](const auto& words) { return Submit(words); },
         .await = [&](const std::string& id) { return launcher_.Await(id); },
         .save = [&] { return Save(); }}));
    night_.set_state(night_.error().empty() ? pb::Night::finished
                                            : pb::Night::failed);
    Log("night_ended", pb::Night::State_Name(night_.state()));
    return Save([&](pb::StoredSchedule& it) {
      it.set_running(false);
      if (!night_.changes().empty()) AddToOutbox(night_.number(), it);
    });
  }

 private:
  void Log(const char* event, const std::string& state) const {
    LogEvent(event, "schedule {schedule}, night {night}: {state}",
             {{"schedule", schedule_.name()},
              {"night", int64_t{night_.number()}},
              {"state", state}});
  }

  // What `stop` cut short is not saved, so that it is done again.
  absl::Status Save(
      const std::function<void(pb::StoredSchedule&)>& edit = [](auto&) {},
      const pb::ScheduleMemory* memory = nullptr) {
    RETURN_IF_ERROR(Pause(0, stop_));
    return services_.store.Update(record_, edit, &night_, memory);
  }

  // However many nights were missed, this one makes up for them.
  absl::Status Begin() {
    const absl::Time now = absl::Now();
    pb::StoredSchedule planned = record_;
    if (absl::ToUnixSeconds(now) >= record_.due())
      RETURN_IF_ERROR(PlanNextNight(now, planned));
    night_.set_number(record_.nights() + 1);
    night_.set_started(Timestamp(now));
    Log("night_began", "begins");
    return Save([&](pb::StoredSchedule& it) {
      it.set_due(planned.due());
      it.set_planned(planned.planned());
      it.set_asked(false);
      it.set_running(true);
      it.set_nights(night_.number());
    });
  }

  absl::Status Resume() {
    ASSIGN_OR_RETURN(
        const auto nights,
        services_.store.Nights(schedule_.name(), record_.nights(), 1));
    if (nights.empty()) return Begin();
    night_ = nights.front();
    Log("night_began", "resumes");
    return absl::OkStatus();
  }

  // Where submodules may come from, if the schedule may run at all.
  absl::StatusOr<std::vector<std::string>> Permission() const {
    const auto list = [](const auto& patterns) {
      return std::vector<std::string>(patterns.begin(), patterns.end());
    };
    if (record_.added_by().empty()) return list(schedule_.submodules());
    ASSIGN_OR_RETURN(const pb::TokenList tokens, services_.tokens.List());
    for (const pb::Token& token : tokens.tokens()) {
      if (token.name() != record_.added_by() || !IsLive(token)) continue;
      RETURN_IF_ERROR(MaySchedule(token, schedule_));
      return list(token.repositories());
    }
    return Problem("the token " + record_.added_by() +
                       ", which added the schedule, has expired or was revoked",
                   "", "make a new token of that name, or remove the schedule");
  }

  absl::StatusOr<const Clone*> Ready() {
    if (clone_) return &*clone_;
    ASSIGN_OR_RETURN(const auto submodules, Permission());
    ASSIGN_OR_RETURN(Clone clone,
                     Clone::Open(services_.hub.data(), record_.id(), stop_));
    RETURN_IF_ERROR(
        Furnish(clone, schedule_, submodules, memory_.commit(), night_));
    RETURN_IF_ERROR(Save());
    return &clone_.emplace(std::move(clone));
  }

  absl::StatusOr<std::string> Submit(std::vector<std::string> words) {
    ASSIGN_OR_RETURN(const Clone* clone, Ready());
    return launcher_.Submit(*clone, absl::StrCat("night-", night_.number()),
                            std::move(words));
  }

  absl::StatusOr<pb::Report> Sweep() {
    if (night_.sweep().empty()) {
      RETURN_IF_ERROR(Ready().status());
      ASSIGN_OR_RETURN(const std::string id,
                       Submit(NightWords(schedule_, night_)));
      night_.set_sweep(id);
      RETURN_IF_ERROR(Save());
    }
    ASSIGN_OR_RETURN(pb::Report report, launcher_.Await(night_.sweep()));
    const bool tested =
        std::ranges::any_of(report.tests(), [](const pb::Row& row) {
          return row.blocking() || row.head().runs() > row.head().skips();
        });
    if (tested || report.has_calibration()) return report;
    return Problem("no test ran",
                   report.tests().empty() ? "" : "all were skipped",
                   "see `reprise show " + report.id() + "`");
  }

  absl::StatusOr<Changes> Freezes() {
    ASSIGN_OR_RETURN(const Clone* clone, Ready());
    ASSIGN_OR_RETURN(const auto text,
                     clone->Read(night_.commit(), kFreezeFile));
    absl::TimeZone zone;
    absl::LoadTimeZone(schedule_.zone(), &zone);
    const absl::CivilDay today = absl::ToCivilDay(absl::Now(), zone);
    ASSIGN_OR_RETURN(const auto freezes,
                     ParseFreezes(text.value_or(""), today));
    return CompareFreezes(freezes, today, memory_);
  }

  void Pool(const pb::Report& tonight) {
    CalibrationPool pool;
    pool.Add(tonight);
    const auto earlier = std::exchange(*memory_.mutable_pooled_sweeps(), {});
    memory_.add_pooled_sweeps(tonight.id());
    for (const std::string& id : earlier) {
      if (pool.full() || memory_.pooled_sweeps_size() == kPooledNights) break;
      if (const auto report = launcher_.Await(id); report.ok()) {
        pool.Add(*report);
        memory_.add_pooled_sweeps(id);
      }
    }
    *memory_.mutable_calibration() = pool.Judge();
  }

  Changes Compare(const pb::Report& report) {
    if (schedule_.kind() == pb::Schedule::calibrate) {
      Pool(report);
      return {};
    }
    const bool fixed_base = schedule_.kind() == pb::Schedule::gate ||
                            !OptionOf(schedule_, "base").empty();
    Changes changes = CompareTests(report, night_, fixed_base, memory_);
    if (const absl::StatusOr<Changes> freezes = Freezes(); freezes.ok()) {
      changes.insert(changes.end(), freezes->begin(), freezes->end());
    } else {
      night_.add_notes(ValidUtf8(freezes.status().message()));
    }
    return changes;
  }

  absl::Status Measure() {
    const absl::StatusOr<pb::Report> report = Sweep();
    // The signal that ends the coordinator may reach its children first.
    if (!report.ok()) RETURN_IF_ERROR(Pause(0.5, stop_));
    night_.set_error(ValidUtf8(Abridge(report.status().message(), 4'000)));
    Changes changes = report.ok() ? Compare(*report) : Changes();
    std::ranges::move(CompareErrors(night_.error(), absl::Now(), memory_),
                      std::back_inserter(changes));
    std::ranges::stable_sort(changes, {}, &pb::Change::kind);
    night_.set_more_changes(std::max(changes.size(), kKeptChanges) -
                            kKeptChanges);
    night_.mutable_changes()->Assign(changes.begin(),
                                     changes.end() - night_.more_changes());
    night_.set_state(pb::Night::following_up);
    // A follow-up furnishes it anew.
    clone_.reset();
    return Save([](auto&) {}, &memory_);
  }

  const NightServices& services_;
  pb::StoredSchedule& record_;
  const pb::Schedule schedule_;
  const std::stop_token& stop_;
  Launcher launcher_;
  std::optional<Clone> clone_;
  pb::Night night_;
  pb::ScheduleMemory memory_;
};

}  // namespace

absl::Status RunNight(const NightServices& services, pb::StoredSchedule& record,
                      const std::stop_token& stop) {
  return NightRun(services, record, stop).Run();
}

}  // namespace reprise
