#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace re2 {
class RE2;
}

namespace reprise {

// What stands for filtered text.
inline constexpr const char* kFiltered = "<filtered>";

// The rules by which lines of output are normalised: the user's RE2 patterns,
// and the elapsed-time lines of test runners.
class Filters {
 public:
  // An error names the pattern and its fault.
  static absl::StatusOr<std::shared_ptr<const Filters>> Compile(
      const std::vector<std::string>& patterns);

  // `text` must begin at the start of a line.
  std::string Apply(std::string text) const;

 private:
  std::vector<std::shared_ptr<const re2::RE2>> patterns_;
};

}  // namespace reprise
