#pragma once

#include <optional>
#include <string>

#include "review/scan/findings.h"

namespace reprise::scan {

struct Weakened {
  std::string why;
  // Of a bound or a tolerance; otherwise empty.
  std::string old_value;
  std::string new_value;
};

// Whether an assertion lets more pass than the one that it replaces.
// Another expected value alone is no weakening.
std::optional<Weakened> Weakening(const Finding& old_one,
                                  const Finding& new_one);

}  // namespace reprise::scan
