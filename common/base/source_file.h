#pragma once

#include "absl/strings/string_view.h"

namespace reprise {

// The source file that a test's id begins with. Empty for a command, and for
// an id that begins with a package, a binary or a class.
absl::string_view SourceFileOf(absl::string_view test);

}  // namespace reprise
