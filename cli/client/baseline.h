#pragma once

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "proto/report.pb.h"

namespace reprise {

// The file that `gate --save` writes. One that records no single result is
// refused.
absl::StatusOr<pb::Baseline> ReadBaseline(const Path& file);

// Writes it only for a gate that ran to its end, stable and passing. False if
// it did not.
absl::StatusOr<bool> SaveBaseline(const pb::Report& report, const Path& file);

}  // namespace reprise
