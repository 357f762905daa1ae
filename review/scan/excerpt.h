#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "review/scan/source.h"

// Cuts lines and values out of a source.

namespace reprise::scan {

inline constexpr size_t kLongestExcerpt = 240;

// Walks forward over the lines of a statement.
class LineCursor {
 public:
  LineCursor(absl::string_view text, const Statement& statement);

  // To the line that holds `offset`, or to the last. False if it stayed.
  bool MoveTo(size_t offset);

  uint32_t number() const { return number_; }
  size_t begin() const { return begin_; }
  size_t end() const { return end_; }
  // This line of the source's text, or of its code.
  absl::string_view Of(absl::string_view whole) const {
    return whole.substr(begin_, end_ - begin_);
  }
  // Whether it breaks off before a first argument or a value.
  bool IsOpen(absl::string_view code) const;

 private:
  absl::string_view text_;
  uint32_t number_;
  size_t begin_;
  size_t end_;
};

// From `begin` to `end` on one line; if that is long, the part around `focus`.
std::string Excerpt(absl::string_view text, size_t begin, size_t end,
                    size_t focus);

// A part of the source, with its strings and without its comments.
std::string Literal(const Source& source, size_t begin, size_t end);

// Where the expression that starts at `begin` ends, at `least` or later.
size_t EndOfValue(absl::string_view code, size_t begin, size_t least);

}  // namespace reprise::scan
