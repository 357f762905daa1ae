#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace reprise {

// All that it takes to reach a coordinator: reprise://SECRET@HOST:PORT/PIN
struct Join {
  std::string address;
  // Of the coordinator's public key; see PinOf.
  std::string pin;
  std::string secret;

  // The error never repeats the text, which holds a secret.
  static absl::StatusOr<Join> Parse(absl::string_view text);
  std::string ToString() const;
};

// Whether it is HOST:PORT.
bool IsAddress(absl::string_view address);

// SHA-256 of the public key in a PEM certificate, in base64url. It outlasts a
// renewal that keeps the key.
absl::StatusOr<std::string> PinOf(absl::string_view certificate);

}  // namespace reprise
