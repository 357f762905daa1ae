#include "coordinator/nightly/notices.h"

#include <httplib.h>
#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/limited.h"
#include "common/report/render.h"
#include "common/report/schedule_text.h"

namespace reprise {
namespace {

using Delivery = pb::StoredSchedule::Delivery;

constexpr int kWebhookSeconds = 15;
constexpr double kCommandSeconds = 60;
constexpr int kMaxOutbox = 100;
constexpr int64_t kLongestRetrySeconds = 3600;

bool SplitUrl(const std::string& url, std::string& server, std::string& path) {
  return RE2::FullMatch(url, R"((https?://[\w.-]+(?::\d{1,5})?)(/[!-~]*)?)",
                        &server, &path);
}

// Newer versions of cpp-httplib have another name for this.
void LeavePathsAlone(auto& client) {
  if constexpr (requires { client.set_path_encode(false); }) {
    client.set_path_encode(false);
  } else {
    client.set_url_encode(false);
  }
}

absl::Status Post(const std::string& url, pb::Notice notice,
                  const std::stop_token& stop) {
  // Slack reads <...> as a link or a mention.
  notice.set_text(absl::StrReplaceAll(
      notice.text(), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}));
  std::string server;
  std::string path;
  SplitUrl(url, server, path);
  httplib::Client client(server);
  LeavePathsAlone(client);
  client.set_connection_timeout(kWebhookSeconds);
  client.set_read_timeout(kWebhookSeconds);
  client.set_write_timeout(kWebhookSeconds);
  const std::stop_callback on_stop(stop, [&] { client.stop(); });
  const httplib::Result reply = client.Post(path.empty() ? "/" : path,
                                            ToJson(notice), "application/json");
  if (!reply) {
    return absl::UnavailableError("cannot reach the webhook: " +
                                  httplib::to_string(reply.error()));
  }
  if (reply->status / 100 == 2) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("the webhook answered with status ", reply->status));
}

absl::Status Tell(const std::string& line, const pb::Notice& notice,
                  const std::stop_token& stop) {
  Command command{{"sh", "-c", line}};
  command.environment["REPRISE_TEXT"] = notice.text();
  const auto done = RunLimited(command, ToJson(notice), kCommandSeconds, stop);
  if (done.ok() && done->status == 0) return absl::OkStatus();
  // What it printed is for the owner's log alone.
  if (done.ok()) spdlog::warn("{}", PrintableLine(Abridge(done->err, 1'000)));
  return absl::UnavailableError(
      absl::StrCat("the notification command failed: ",
                   done.ok() ? absl::StrCat("exit status ", done->status)
                             : std::string(done.status().message())));
}

absl::Status Send(ScheduleStore& store, const pb::StoredSchedule& record,
                  const Delivery& delivery, const std::stop_token& stop) {
  const pb::Schedule& schedule = record.schedule();
  ASSIGN_OR_RETURN(const std::vector<pb::Night> nights,
                   store.Nights(schedule.name(), delivery.night(), 1));
  const std::string& listener = delivery.to_webhook()
                                    ? record.listeners().webhook()
                                    : record.listeners().command();
  if (nights.empty() || listener.empty()) return absl::OkStatus();
  pb::Notice notice;
  notice.set_text(NoticeText(schedule, nights.front()));
  notice.set_mrkdwn(false);
  notice.set_schedule(schedule.name());
  notice.set_project(schedule.project());
  *notice.mutable_night() = nights.front();
  return delivery.to_webhook() ? Post(listener, notice, stop)
                               : Tell(listener, notice, stop);
}

}  // namespace

absl::Status CheckListeners(const pb::Listeners& listeners) {
  std::string server;
  std::string path;
  if (listeners.webhook().empty() ||
      SplitUrl(listeners.webhook(), server, path))
    return absl::OkStatus();
  return Problem("bad value for --webhook",
                 "it is not https://HOST[:PORT]/PATH, or the same with http",
                 "correct it, or post from a command given with --notify");
}

void AddToOutbox(uint32_t night, pb::StoredSchedule& record) {
  for (const bool to_webhook : {true, false}) {
    const pb::Listeners& listeners = record.listeners();
    if ((to_webhook ? listeners.webhook() : listeners.command()).empty())
      continue;
    Delivery& delivery = *record.add_outbox();
    delivery.set_night(night);
    delivery.set_to_webhook(to_webhook);
  }
  record.mutable_outbox()->DeleteSubrange(
      0, std::max(record.outbox_size() - kMaxOutbox, 0));
  record.clear_retry();
}

absl::Status Deliver(ScheduleStore& store, pb::StoredSchedule& record,
                     const std::stop_token& stop) {
  std::set<bool> failed;
  std::string error;
  // Nothing else changes the outbox meanwhile.
  for (int at = 0; at < record.outbox_size();) {
    RETURN_IF_ERROR(Pause(0, stop));
    const Delivery& delivery = record.outbox(at);
    if (!failed.contains(delivery.to_webhook())) {
      const absl::Status sent = Send(store, record, delivery, stop);
      if (sent.ok()) {
        RETURN_IF_ERROR(store.Update(record, [&](pb::StoredSchedule& it) {
          it.mutable_outbox()->DeleteSubrange(at, 1);
        }));
        continue;
      }
      failed.insert(delivery.to_webhook());
      error = ValidUtf8(sent.message());
      spdlog::warn("schedule {}: {}", record.schedule().name(), error);
    }
    ++at;
  }
  return store.Update(record, [&](pb::StoredSchedule& it) {
    const uint32_t failures = failed.empty() ? 0 : it.failed_deliveries() + 1;
    it.set_failed_deliveries(failures);
    it.set_delivery_error(error);
    it.set_retry(
        absl::ToUnixSeconds(absl::Now()) +
        std::min(int64_t{1} << std::min(failures, 20U), kLongestRetrySeconds));
  });
}

}  // namespace reprise
