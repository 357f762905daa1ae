#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "review/scan/language.h"

namespace reprise::scan {

// Stands for each byte of a string's content, its line ends too.
inline constexpr char kHidden = '\x01';

// The code of `text`, at the same offsets: comments become spaces and the
// content of strings kHidden. A string that is one word stays, since it may
// be a key or an option: "timeout", "--reruns=3".
std::string Mask(const Language& language, absl::string_view text);

}  // namespace reprise::scan
