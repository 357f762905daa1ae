#include "agent/link/outbox.h"

namespace reprise {
namespace {

constexpr size_t kMessageBytes = 128 << 10;
constexpr size_t kFullBytes = 16 << 20;

}  // namespace

void Outbox::Add(pb::LeaseEvent event) {
  bytes_ += event.ByteSizeLong();
  events_.push_back(std::move(event));
}

bool Outbox::IsFull() const { return bytes_ > kFullBytes; }

void Outbox::Fill(pb::FromAgent& message) {
  for (size_t bytes = 0; HasUnsent() && bytes < kMessageBytes; ++sent_) {
    *message.add_events() = events_[sent_];
    bytes += events_[sent_].ByteSizeLong();
    message.set_sequence(acknowledged_ + sent_ + 1);
  }
}

void Outbox::Acknowledge(uint64_t sequence) {
  for (; acknowledged_ < sequence && !events_.empty(); ++acknowledged_) {
    bytes_ -= events_.front().ByteSizeLong();
    events_.pop_front();
    if (sent_ > 0) --sent_;
  }
}

void Outbox::Drop(uint64_t lease) {
  for (pb::LeaseEvent& event : events_) {
    if (event.lease() != lease) continue;
    bytes_ -= event.ByteSizeLong();
    event = {};
  }
}

std::set<uint64_t> Outbox::Rewind() {
  sent_ = 0;
  std::set<uint64_t> leases;
  for (const pb::LeaseEvent& event : events_) leases.insert(event.lease());
  leases.erase(0);
  return leases;
}

}  // namespace reprise
