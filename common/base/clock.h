#pragma once

#include <chrono>

namespace reprise {

// Monotonic, so that a jump of the wall clock moves no deadline.
using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

inline double ToSeconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline Clock::duration FromSeconds(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(seconds));
}

}  // namespace reprise
