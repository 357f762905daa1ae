#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace reprise {

// How text for a person is decorated.
class Style {
 public:
  enum Colour { kBold = 1, kFaint = 2, kRed = 31, kGreen = 32, kYellow = 33 };

  explicit Style(bool colour = false) : colour_(colour) {}
  // With colour only on a terminal, and never under NO_COLOR.
  static Style For(int fd);

  std::string Paint(Colour colour, absl::string_view text) const;

 private:
  bool colour_;
};

// Whether `fd` is a terminal that can redraw a line.
bool IsLiveTerminal(int fd);

// Fills with spaces up to `width` characters.
std::string Pad(const std::string& text, size_t width);
size_t WidthOf(absl::string_view text);

// Each line of `text`, made printable, after `indent` spaces.
std::string Indent(absl::string_view text, size_t indent);

// Aligned columns. Cells are made printable.
std::string Table(std::vector<std::vector<std::string>> rows,
                  size_t indent = 0);

}  // namespace reprise
