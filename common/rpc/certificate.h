#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace reprise {

// A new certificate and then its key, in PEM.
absl::StatusOr<std::string> SelfSigned();

}  // namespace reprise
