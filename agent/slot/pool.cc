#include "agent/slot/pool.h"

#include <algorithm>

#include "common/base/status.h"

namespace reprise {

SlotPool::SlotPool(const pb::SlotConfig& config, Owner owner)
    : owner_(std::move(owner)) {
  const std::lock_guard lock(mutex_);
  for (uint32_t number = 0; number < config.slots(); ++number) {
    Slot& slot = slots_.emplace_back(Slot{.config = config});
    slot.config.set_number(number);
    slot.thread = std::thread([this, &slot] { Work(slot); });
  }
}

SlotPool::~SlotPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    for (Slot& slot : slots_) Stop(slot);
  }
  for (Slot& slot : slots_) slot.thread.join();
}

void SlotPool::Stop(Slot& slot) {
  slot.stopped = true;
  if (slot.process) slot.process->Stop();
  changed_.notify_all();
}

void SlotPool::Add(const pb::Lease& lease) {
  const std::lock_guard lock(mutex_);
  auto& execution = executions_[lease.sweep()];
  if (lease.has_execution() || !execution) {
    execution = std::make_shared<const pb::Execution>(lease.execution());
  }
  queue_.push_back({lease, execution});
  changed_.notify_all();
}

void SlotPool::Revoke(uint64_t lease) {
  const std::lock_guard lock(mutex_);
  std::erase_if(queue_,
                [&](const Job& job) { return job.lease.id() == lease; });
  for (Slot& slot : slots_) {
    if (slot.lease == lease) Stop(slot);
  }
}

void SlotPool::Forget(const std::string& sweep) {
  const std::lock_guard lock(mutex_);
  executions_.erase(sweep);
  for (Slot& slot : slots_) {
    if (slot.sweep == sweep && slot.lease == 0) Stop(slot);
  }
}

void SlotPool::ForgetAll() {
  const std::lock_guard lock(mutex_);
  executions_.clear();
  for (Slot& slot : slots_) {
    if (!slot.sweep.empty() && slot.lease == 0) Stop(slot);
  }
}

std::vector<uint64_t> SlotPool::Leases() {
  const std::lock_guard lock(mutex_);
  std::vector<uint64_t> leases;
  leases.reserve(queue_.size() + slots_.size());
  for (const Job& job : queue_) leases.push_back(job.lease.id());
  for (const Slot& slot : slots_) {
    if (slot.lease != 0) leases.push_back(slot.lease);
  }
  return leases;
}

void SlotPool::Work(Slot& slot) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock,
                  [&] { return closing_ || slot.stopped || !queue_.empty(); });
    if (slot.stopped || closing_) {
      std::unique_ptr<SlotProcess> process = std::move(slot.process);
      slot.stopped = false;
      slot.sweep.clear();
      lock.unlock();
      process.reset();
      lock.lock();
      if (closing_) return;
      continue;
    }
    Job job = std::move(queue_.front());
    queue_.pop_front();
    pb::LeaseEvent event;
    event.set_lease(slot.lease = job.lease.id());
    lock.unlock();
    *event.mutable_ended() = Execute(slot, std::move(job));
    lock.lock();
    const bool revoked = slot.stopped;
    slot.stopped |= event.ended().crashed() || event.ended().has_fault();
    lock.unlock();
    // The lease stays in hand until its end is in the outbox.
    if (!revoked) owner_.send(std::move(event));
    lock.lock();
    slot.lease = 0;
    slot.stopped |= !executions_.contains(slot.sweep);
  }
}

absl::Status SlotPool::EnsureProcess(Slot& slot) {
  if (slot.process) return absl::OkStatus();
  ASSIGN_OR_RETURN(auto process, SlotProcess::Start(slot.config));
  const std::lock_guard lock(mutex_);
  slot.process = std::move(process);
  if (slot.stopped) slot.process->Stop();
  return absl::OkStatus();
}

pb::LeaseEvent::Ended SlotPool::Execute(Slot& slot, Job job) {
  pb::LeaseEvent event;
  absl::Status status = EnsureProcess(slot);
  job.lease.clear_execution();
  if (status.ok() && slot.sweep != job.lease.sweep()) {
    status = owner_.fetch(job.lease.sweep(), *job.execution);
    *job.lease.mutable_execution() = *job.execution;
    const std::lock_guard lock(mutex_);
    slot.sweep = job.lease.sweep();
  }
  if (!status.ok()) {
    *event.mutable_ended()->mutable_fault() = ToFault(status);
    return event.ended();
  }
  MessageStream& stream = slot.process->stream();
  for (bool alive = stream.Write(job.lease); alive && stream.Read(event);) {
    if (event.has_ended()) return std::move(*event.mutable_ended());
    owner_.send(std::move(event));
    event = {};
  }
  event.mutable_ended()->set_crashed(true);
  return event.ended();
}

}  // namespace reprise
