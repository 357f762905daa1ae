#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace reprise::scan {

struct Weakened {
  std::string why;
  // Of a bound or a tolerance; otherwise empty.
  std::string old_value;
  std::string new_value;
};

// Whether an assertion lets more pass than the one that it replaces.
// Both are masked code. Another expected value alone is no weakening.
std::optional<Weakened> Weakening(absl::string_view old_code,
                                  absl::string_view new_code);

}  // namespace reprise::scan
