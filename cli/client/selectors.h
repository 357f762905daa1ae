#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/arm_maker.h"
#include "common/base/files.h"
#include "proto/spec.pb.h"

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

// Turns what was typed in `directory` into selectors: paths and ids as FromRoot
// does, and for suites also their runners' own spellings (see test_choice.h).
absl::StatusOr<std::vector<std::string>> ResolveSelectors(
    const std::vector<std::string>& typed, const pb::Execution& execution,
    const std::string& directory, const ArmMaker& arms);

}  // namespace reprise
