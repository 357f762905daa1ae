#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "absl/strings/string_view.h"

namespace reprise {

// On one line, nested as the proto is, with its field names, and zeros written
// out.
std::string CompactJson(const google::protobuf::Message& message);

// With its quotes. Bytes that are not UTF-8 become '?'.
std::string JsonString(absl::string_view text);

}  // namespace reprise
