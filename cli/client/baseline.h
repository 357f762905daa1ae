#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "proto/report.pb.h"

namespace reprise {

// The file that `gate --save` writes.
struct BaselineFile {
  pb::Baseline result;
  // Where its command ran, relative to the root. Other tools do not record it.
  std::optional<std::string> directory;
};

// One that records no single result is refused.
absl::StatusOr<BaselineFile> ReadBaseline(const Path& file);

// Writes it only for a gate that ran to its end and passed. False if it did
// not.
absl::StatusOr<bool> SaveBaseline(const pb::Report& report,
                                  const std::string& directory,
                                  const Path& file);

}  // namespace reprise
