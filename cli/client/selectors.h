#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace reprise {

// Replaces each "@FILE" by the selectors on its lines. Blank lines and those
// that begin with '#' are passed over.
absl::StatusOr<std::vector<std::string>> ExpandSelectorFiles(
    const std::vector<std::string>& words);

// Turns a path or a test id, as typed in `root / directory`, into one relative
// to the root. One that only `exists` from the root is taken from there, so
// that a report's names work anywhere.
absl::StatusOr<std::string> FromRoot(
    const std::string& selector, const Path& root, const std::string& directory,
    const std::function<bool(const std::string&)>& exists);

}  // namespace reprise
