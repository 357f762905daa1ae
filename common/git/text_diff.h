#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace reprise {

// The first hunks of a unified diff, without a header, as valid UTF-8.
std::string ShortDiff(absl::string_view before, absl::string_view after);

}  // namespace reprise
