#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/report/hits_text.h"
#include "review/scan/rules.h"

namespace reprise::scan {

// A file's content in each tree; empty where it is not there.
struct FileChange {
  std::string path;
  std::string base;
  std::string head;
};

inline constexpr size_t kTellingBytes = 8000;

// Whether the scan takes a file as empty. Its first kTellingBytes decide.
bool IsBinary(absl::string_view bytes);

// The hits of a change, by file and line. It reads nothing else, so the same
// change always gives the same hits.
absl::StatusOr<Hits> Scan(const Rules& rules, std::vector<FileChange> files);

}  // namespace reprise::scan
