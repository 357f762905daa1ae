#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proto/runners.pb.h"

namespace reprise {

inline constexpr const char* kCargoSummary = "test result: ";

// The word of a test binary, given its `lines` that hold kCargoSummary. With
// --exact at most one test runs, so the last summary is the word on it. The
// test's own line can be lost among what it prints.
std::optional<pb::TestCase> ReadCargoWord(const std::vector<std::string>& lines,
                                          const std::string& output);

}  // namespace reprise
