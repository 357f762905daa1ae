#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace reprise {

// Lines from `begin` up to `end`, counted from 0.
struct LineRange {
  size_t begin = 0;
  size_t end = 0;
};

// The lines `after` take the place of the lines `before`. One may be empty.
struct Hunk {
  LineRange before;
  LineRange after;
};

// Git's diff of two texts, without context, and whatever the user's settings.
absl::StatusOr<std::vector<Hunk>> DiffLines(absl::string_view before,
                                            absl::string_view after);

}  // namespace reprise
