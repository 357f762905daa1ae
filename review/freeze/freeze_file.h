#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/civil_time.h"
#include "proto/review.pb.h"

namespace reprise {

inline constexpr const char* kFreezeFile = "timing_freeze.yaml";
inline constexpr std::array<absl::string_view, 6> kWaivable = {
    "silenced", "broken", "flaky", "masked", "slower", "unsure"};

// With their lines, and their states on `today`. An error names its line.
absl::StatusOr<std::vector<pb::Freeze>> ParseFreezes(const std::string& text,
                                                     absl::CivilDay today);

// `text` with `freeze` added, or put in place of the entry for its test. Every
// other line, and every comment, stays as it is.
absl::StatusOr<std::string> WithFreeze(const std::string& text,
                                       const pb::Freeze& freeze);

// The keys of an entry in their usual order, with their values as YAML.
std::vector<std::pair<std::string, std::string>> FieldsOf(
    const pb::Freeze& freeze);

// Whether a freeze's test is surely gone. `read` gives a file's text, an empty
// one for a folder, and nullopt if there is neither.
bool IsGone(
    const std::string& test,
    const std::function<std::optional<std::string>(const std::string&)>& read);

}  // namespace reprise
