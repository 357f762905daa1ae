#pragma once

#include <cstddef>
#include <cstdint>

namespace reprise {

inline constexpr size_t kMaxTests = 100'000;
inline constexpr uint64_t kMaxRuns = 10'000'000;
inline constexpr size_t kMaxAgents = 1'000;
inline constexpr uint32_t kMaxSlots = 1'024;
inline constexpr uint64_t kMaxTreeBytes = uint64_t{4} << 30;
inline constexpr size_t kMaxUserFileBytes = size_t{10} << 20;
inline constexpr size_t kMaxKeptOutputBytes = size_t{1} << 20;
inline constexpr double kMaxSeconds = 30 * 24 * 3600;

}  // namespace reprise
