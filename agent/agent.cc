#include "agent/agent.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <thread>

#include "absl/synchronization/notification.h"
#include "agent/exec/sandbox.h"
#include "agent/link/link.h"
#include "agent/slot/pool.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/git/transfer.h"

namespace reprise {
namespace {

// How long a draining agent tries to deliver its last results.
constexpr std::chrono::seconds kDeliveryPatience(10);
constexpr std::chrono::seconds kTrimPeriod(60);

}  // namespace

class Agent::State {
 public:
  State(Connection connection, AgentOptions options)
      : connection_(std::move(connection)),
        options_(std::move(options)),
        link_(connection_,
              {[this] { return Introduce(); }, [this] { return Heartbeat(); },
               [this](const pb::ToAgent& order) { Obey(order); }}) {}

  absl::Status Run() {
    pool_ = std::make_unique<SlotPool>(
        options_.slots, SlotPool::Owner{std::bind_front(&State::Fetch, this),
                                        [this](pb::LeaseEvent event) {
                                          Send(std::move(event));
                                        }});
    absl::Notification ended;
    std::thread housekeeper([&] { KeepHouse(ended); });
    absl::Status status = link_.Run();
    Stop();
    ended.Notify();
    housekeeper.join();
    pool_.reset();
    TrimCache(options_.slots.data(), options_.cache_bytes);
    return status;
  }

  void Drain() {
    draining_ = true;
    link_.Nudge();
  }

  void Stop() {
    link_.Close();
    const std::lock_guard lock(call_mutex_);
    stopped_ = true;
    if (fetch_call_ != nullptr) fetch_call_->TryCancel();
  }

 private:
  pb::Hello Introduce() {
    pb::Hello hello;
    hello.set_name(options_.name);
    hello.set_slots(options_.slots.slots());
    for (const uint64_t lease : pool_->Leases()) hello.add_leases(lease);
    // A new stream brings each execution again, and news of an end may be lost.
    pool_->ForgetAll();
    return hello;
  }

  pb::Heartbeat Heartbeat() {
    double capacity = options_.slots.slots();
    if (double load = 0; options_.back_off && getloadavg(&load, 1) == 1) {
      const double others = std::max(0.0, load - own_load_);
      capacity =
          std::clamp(std::round(std::thread::hardware_concurrency() - others),
                     0.0, capacity);
    }
    pb::Heartbeat heartbeat;
    heartbeat.set_draining(draining_);
    heartbeat.set_capacity(draining_ ? 0 : static_cast<uint32_t>(capacity));
    return heartbeat;
  }

  void Obey(const pb::ToAgent& order) {
    if (order.has_lease()) pool_->Add(order.lease());
    if (order.has_revoke()) pool_->Revoke(order.revoke());
    if (order.has_forget()) pool_->Forget(order.forget());
    worked_ = true;
  }

  void Send(pb::LeaseEvent event) {
    if (event.ended().has_fault())
      LogEvent("shard_failed", "{error}",
               {{"error", event.ended().fault().message()}},
               spdlog::level::warn);
    link_.Send(std::move(event));
  }

  // One at a time, so that the slots do not each fetch the same objects.
  absl::Status Fetch(const std::string& sweep, const pb::Execution& execution) {
    const std::lock_guard one_at_a_time(fetch_mutex_);
    ASSIGN_OR_RETURN(ObjectStore store,
                     ObjectStore::Open(ObjectStorePath(options_.slots.data(),
                                                       execution.project())));
    if (HasObjects(store, execution)) return absl::OkStatus();
    const auto context = connection_.NewContext();
    Track(context.get());
    const auto stream =
        pb::Objects::NewStub(connection_.channel())->Fetch(context.get());
    pb::Transfer subject;
    subject.set_subject(sweep);
    stream->Write(subject);
    const absl::Status received =
        ReceiveObjects(store, TransferStream::Over(*stream));
    absl::Status status = connection_.Finish(*stream, *context, received);
    Track(nullptr);
    return status;
  }

  void Track(grpc::ClientContext* call) {
    const std::lock_guard lock(call_mutex_);
    fetch_call_ = call;
    if (stopped_ && call != nullptr) call->TryCancel();
  }

  void KeepHouse(const absl::Notification& ended) {
    constexpr double kStepSeconds = 0.1;
    Instant busy_at = Clock::now();
    Instant trimmed_at = busy_at;
    while (!ended.WaitForNotificationWithTimeout(absl::Seconds(kStepSeconds))) {
      const Instant now = Clock::now();
      const size_t busy = pool_->Leases().size();
      // Averaged over a minute, as the system's load is.
      own_load_ = own_load_ +
                  (static_cast<double>(busy) - own_load_) * kStepSeconds / 60;
      if (worked_.exchange(false) || busy > 0) busy_at = now;
      if (options_.idle_seconds > 0 &&
          ToSeconds(now - busy_at) > options_.idle_seconds && !draining_) {
        LogEvent("leaving", "leaving, as there has been no work");
        Drain();
      } else if (draining_ && busy == 0 &&
                 (link_.IsFlushed() || now - busy_at > kDeliveryPatience)) {
        Stop();
      }
      if (now - trimmed_at > kTrimPeriod) {
        TrimCache(options_.slots.data(), options_.cache_bytes);
        trimmed_at = Clock::now();
      }
    }
  }

  Connection connection_;
  AgentOptions options_;
  Link link_;
  std::unique_ptr<SlotPool> pool_;  // While Run runs.
  std::atomic<bool> draining_ = false;
  std::atomic<bool> worked_ = false;
  std::atomic<double> own_load_ = 0;

  std::mutex fetch_mutex_;
  std::mutex call_mutex_;
  grpc::ClientContext* fetch_call_ = nullptr;
  bool stopped_ = false;
};

Agent::Agent(Connection connection, AgentOptions options)
    : state_(
          std::make_unique<State>(std::move(connection), std::move(options))) {}
Agent::~Agent() = default;

absl::Status Agent::Run() { return state_->Run(); }
void Agent::Drain() { state_->Drain(); }
void Agent::Stop() { state_->Stop(); }

// Before its second version, Landlock forbids moving a file between folders.
bool CanConfine() { return LandlockVersion() >= 2; }

}  // namespace reprise
