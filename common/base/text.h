#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace reprise {

// Bytes that are not UTF-8 become '?'.
std::string ValidUtf8(absl::string_view bytes);

// Safe for a terminal: control characters other than tab and newline are
// spelt out.
std::string Printable(absl::string_view bytes);

// The same, and on one line.
std::string PrintableLine(absl::string_view bytes);

// At most about `limit` bytes: the start and the end, with a mark between.
std::string Abridge(absl::string_view text, size_t limit);

// A shell line that gives these words.
std::string ShellLine(std::span<const std::string> words);

// "1 test", "2 tests"
std::string Plural(uint64_t count, absl::string_view noun);

// "310 ms", "4.1 s", "3 min 20 s"
std::string FormatSeconds(double seconds);

// "12 kB", "4.1 MB"
std::string FormatBytes(double bytes);

// A share of 1 as "14%" or "0.3%".
std::string FormatPercent(double share);

// RFC 3339, in UTC.
std::string Timestamp(absl::Time time);

// Reads "90", "90s", "10m", "1h30m" or "7d" as a positive number of seconds.
absl::StatusOr<double> ParseSeconds(absl::string_view text);

// Reads "1%" or "1" as 0.01.
absl::StatusOr<double> ParsePercent(absl::string_view text);

// Reads "512M", "20GB" or "1GiB" as bytes, in powers of 1024.
absl::StatusOr<uint64_t> ParseBytes(absl::string_view text);

}  // namespace reprise
