#include "agent/link/link.h"

#include <thread>

#include "common/base/digest.h"
#include "common/base/log.h"

namespace reprise {
namespace {

constexpr std::chrono::seconds kHeartbeatPeriod(2);

}  // namespace

Link::Link(Connection connection, Owner owner)
    : connection_(std::move(connection)),
      owner_(std::move(owner)),
      instance_(DigestPrefix(RandomBytes(8))) {}

absl::Status Link::Run() {
  for (bool first = true;; first = false) {
    absl::Status status = connection_.Explain(Converse());
    std::unique_lock lock(mutex_);
    if (closed_) return absl::OkStatus();
    if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
        absl::IsFailedPrecondition(status)) {
      return status;
    }
    if (std::exchange(connected_, false) || first) {
      LogEvent("disconnected", "trying again until it works: {error}",
               {{"error", std::string(status.message())}}, spdlog::level::warn);
    }
    lock.unlock();
    connection_.Pause();
  }
}

grpc::Status Link::Converse() {
  const auto context = connection_.NewContext();
  pb::FromAgent first;
  pb::Hello& hello = *first.mutable_hello() = owner_.introduce();
  hello.set_instance(instance_);
  hello.set_protocol(kProtocol);
  *first.mutable_heartbeat() = owner_.heartbeat();
  {
    const std::lock_guard lock(mutex_);
    if (closed_) return grpc::Status::OK;
    for (const uint64_t lease : outbox_.Rewind()) hello.add_leases(lease);
    call_ = context.get();
  }
  const auto stream =
      pb::Agents::NewStub(connection_.channel())->Connect(context.get());
  stream->Write(first);
  std::thread writer([&] { Write(*stream); });
  for (pb::ToAgent order; stream->Read(&order);) {
    if (!std::exchange(connected_, true)) LogEvent("connected", "connected");
    if (!order.has_acknowledge()) owner_.obey(order);
    const std::lock_guard lock(mutex_);
    if (order.has_revoke()) outbox_.Drop(order.revoke());
    outbox_.Acknowledge(order.acknowledge());
    changed_.notify_all();
  }
  {
    const std::lock_guard lock(mutex_);
    call_ = nullptr;
    changed_.notify_all();
  }
  writer.join();
  return stream->Finish();
}

void Link::Write(grpc::ClientReaderWriter<pb::FromAgent, pb::ToAgent>& stream) {
  while (true) {
    pb::FromAgent message;
    bool beat = false;
    {
      std::unique_lock lock(mutex_);
      while (call_ != nullptr && !outbox_.HasUnsent() &&
             Clock::now() < next_heartbeat_) {
        changed_.wait_until(lock, next_heartbeat_);
      }
      if (call_ == nullptr) return;
      outbox_.Fill(message);
      beat = Clock::now() >= next_heartbeat_;
      if (beat) next_heartbeat_ = Clock::now() + kHeartbeatPeriod;
    }
    if (beat) *message.mutable_heartbeat() = owner_.heartbeat();
    if (!stream.Write(message)) return;
  }
}

void Link::Send(pb::LeaseEvent event) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || !outbox_.IsFull(); });
  outbox_.Add(std::move(event));
  changed_.notify_all();
}

void Link::Nudge() {
  const std::lock_guard lock(mutex_);
  next_heartbeat_ = {};
  changed_.notify_all();
}

bool Link::IsFlushed() {
  const std::lock_guard lock(mutex_);
  return outbox_.empty();
}

void Link::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  if (call_ != nullptr) call_->TryCancel();
  changed_.notify_all();
}

}  // namespace reprise
