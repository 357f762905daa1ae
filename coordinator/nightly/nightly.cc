#include "coordinator/nightly/nightly.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/limited.h"
#include "coordinator/nightly/launcher.h"
#include "coordinator/nightly/notices.h"
#include "coordinator/nightly/timetable.h"

namespace reprise {
namespace {

constexpr double kLookSeconds = 0.5;
constexpr double kTroubleSeconds = 30;
// A smaller step back of the clock must not bring the same night again.
constexpr int64_t kClockMendedSeconds = int64_t{24} * 3600;

int64_t Now() { return absl::ToUnixSeconds(absl::Now()); }

bool WantsNight(const pb::StoredSchedule& record) {
  return record.running() || record.asked() || Now() >= record.due();
}

bool WantsDelivery(const pb::StoredSchedule& record) {
  return !record.outbox().empty() && Now() >= record.retry();
}

bool WantsReplanning(const pb::StoredSchedule& record) {
  return Now() < record.planned() - kClockMendedSeconds;
}

// The address in join strings may lead here only from other machines.
std::string OwnAddress(const std::string& listen, int port) {
  const std::string host = listen.substr(0, listen.rfind(':'));
  return absl::StrCat(host == "0.0.0.0" || host == "[::]" ? "127.0.0.1" : host,
                      ":", port);
}

void Weather(const absl::Status& status, const std::stop_token& stop) {
  if (status.ok() || absl::IsNotFound(status) || stop.stop_requested()) return;
  spdlog::error("schedules: {}", PrintableLine(status.message()));
  Pause(kTroubleSeconds, stop).IgnoreError();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Nightly>> Nightly::Start(
    Hub& hub, const std::string& listen, int port, std::string pin) {
  ASSIGN_OR_RETURN(auto tokens, Tokens::Open(hub.data()));
  return std::unique_ptr<Nightly>(new Nightly(
      hub, std::move(tokens), {OwnAddress(listen, port), std::move(pin)}));
}

Nightly::Nightly(Hub& hub, std::unique_ptr<Tokens> tokens, Join self)
    : store_(hub.data()),
      tokens_(std::move(tokens)),
      services_{hub, store_, *tokens_, std::move(self)},
      watcher_([this](const std::stop_token& stop) {
        while (Pause(kLookSeconds, stop).ok()) Weather(Look(), stop);
        for (auto& [id, worker] : workers_) worker.thread.request_stop();
      }) {}

absl::Status Nightly::Look() {
  // In this order, so that no record is older than the end of its last worker.
  std::vector<std::string> done;
  for (const auto& [id, worker] : workers_) {
    if (worker.done) done.push_back(id);
  }
  ASSIGN_OR_RETURN(const std::vector<pb::StoredSchedule> all, store_.All());
  for (auto place = workers_.begin(); place != workers_.end();) {
    auto& [id, worker] = *place;
    const bool removed =
        !std::ranges::contains(all, id, &pb::StoredSchedule::id);
    if (removed) {
      worker.thread = {};
      Launcher(services_.hub, *tokens_, {}, worker.began_with, {}).CancelAll();
    }
    place = removed || std::ranges::contains(done, id) ? workers_.erase(place)
                                                       : std::next(place);
  }
  for (const pb::StoredSchedule& record : all) {
    if (workers_.contains(record.id()) ||
        !(WantsNight(record) || WantsDelivery(record) ||
          WantsReplanning(record))) {
      continue;
    }
    Worker& worker = workers_[record.id()];
    worker.began_with = record;
    worker.thread = std::jthread([this, &worker](const std::stop_token& stop) {
      Weather(Work(worker.began_with, stop), stop);
      worker.done = true;
    });
  }
  return absl::OkStatus();
}

absl::Status Nightly::Work(pb::StoredSchedule record,
                           const std::stop_token& stop) {
  if (WantsReplanning(record)) {
    absl::Status planned;
    RETURN_IF_ERROR(store_.Update(record, [&](pb::StoredSchedule& it) {
      planned = PlanNextNight(absl::Now(), it);
    }));
    RETURN_IF_ERROR(planned);
  }
  if (WantsNight(record)) RETURN_IF_ERROR(RunNight(services_, record, stop));
  return WantsDelivery(record) ? Deliver(store_, record, stop)
                               : absl::OkStatus();
}

}  // namespace reprise
