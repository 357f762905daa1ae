#pragma once

#include <cstdint>
#include <deque>
#include <set>

#include "proto/service.pb.h"

namespace reprise {

// Events on their way to the coordinator. Each stays until it is acknowledged,
// and is sent again on a new stream. It has no lock of its own.
class Outbox {
 public:
  void Add(pb::LeaseEvent event);

  bool HasUnsent() const { return sent_ < events_.size(); }
  bool empty() const { return events_.empty(); }
  // Slots should wait before they add more.
  bool IsFull() const;

  // Puts the next few unsent events into `message`.
  void Fill(pb::FromAgent& message);

  void Acknowledge(uint64_t sequence);

  // Empties a revoked lease's events. They keep their numbers.
  void Drop(uint64_t lease);

  // Makes all events unsent, and gives the leases that they are of.
  std::set<uint64_t> Rewind();

 private:
  std::deque<pb::LeaseEvent> events_;
  uint64_t acknowledged_ = 0;
  size_t sent_ = 0;
  size_t bytes_ = 0;
};

}  // namespace reprise
