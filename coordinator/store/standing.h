#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "proto/history.pb.h"

// From a test's recent points to how it does now. Pure.

namespace reprise {

// How many of a test's newest points its standing rests on.
inline constexpr int kStandingPoints = 100;

// A test's runs in one arm of one sweep.
struct HistoryPoint {
  // Both rise with time. Points of one commit have the same `origin`.
  int64_t arm = 0;
  int64_t origin = 0;
  uint32_t passes = 0;
  uint32_t failures = 0;
  double p50_seconds = 0;
};

struct Assessment {
  // Without names, dates or commits.
  pb::Standing standing;
  // The arms on either side of the last rise in its failure rate, if one is
  // shown and the test is not passing.
  struct Rise {
    int64_t last_good = 0;
    int64_t first_bad = 0;
  };
  std::optional<Rise> rise;
};

Assessment Assess(std::vector<HistoryPoint> points);

// Wilson's 95% interval for `count` out of `total`, which is not zero.
pb::Interval ShareInterval(uint64_t count, uint64_t total);

// For a message that has `passes` and `failures`.
template <typename Message>
void SetPassRate(Message& message) {
  const uint64_t ran = uint64_t{message.passes()} + message.failures();
  if (ran == 0) return;
  message.set_pass_rate(message.passes() / static_cast<double>(ran));
  *message.mutable_pass_rate_interval() = ShareInterval(message.passes(), ran);
}

}  // namespace reprise
