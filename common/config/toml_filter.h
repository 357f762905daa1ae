#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"

namespace reprise {

// Asked of each key at the top of a document, or of each element if it has a
// list. `value` is null unless that is a text.
using TomlFilter =
    std::function<bool(const std::string& key, const std::string* value)>;

// The document without what `keep` refuses. An error names the line.
absl::StatusOr<std::string> FilterToml(const std::string& text,
                                       const TomlFilter& keep);

}  // namespace reprise
