#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace reprise {

// The dashboard as one document that needs no other file. With `data`, a JSON
// object, it shows that report; without, it asks the server that it came from.
// `text` is what a browser shows if it runs no scripts.
std::string Page(absl::string_view data, absl::string_view text);

}  // namespace reprise
