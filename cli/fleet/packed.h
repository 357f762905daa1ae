#pragma once

#include <string>

#include "absl/status/statusor.h"

// This program as it travels to a host. See common/process/bundle.h.

namespace reprise {

// Changes whenever the program or one of its libraries does.
const std::string& BundleKey();

// A compressed tar archive, made at the first call.
const absl::StatusOr<std::string>& PackedBundle();

}  // namespace reprise
