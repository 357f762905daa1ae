#pragma once

namespace reprise {

inline constexpr int kExitClean = 0;
inline constexpr int kExitBlocked = 1;
inline constexpr int kExitNoVerdict = 2;
inline constexpr int kExitUnsure = 3;
inline constexpr int kExitInterrupted = 130;

}  // namespace reprise
