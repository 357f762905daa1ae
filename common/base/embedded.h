#pragma once

#include <map>
#include <string>

#include "absl/strings/string_view.h"

namespace reprise {

// Files that the build put into the program, by base name.
using EmbeddedFiles = std::map<std::string, absl::string_view>;

}  // namespace reprise
