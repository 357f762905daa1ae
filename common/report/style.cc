#include "common/report/style.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/process/process.h"

namespace reprise {

bool IsLiveTerminal(int fd) {
  return isatty(fd) == 1 && GetEnv("TERM") != "dumb";
}

Style Style::For(int fd) {
  return Style(IsLiveTerminal(fd) && GetEnv("NO_COLOR").empty());
}

std::string Style::Paint(Colour colour, absl::string_view text) const {
  return colour_ ? absl::StrCat("\x1b[", colour, "m", text, "\x1b[0m")
                 : std::string(text);
}

size_t WidthOf(absl::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

std::string Pad(const std::string& text, size_t width) {
  return text + std::string(width - std::min(width, WidthOf(text)), ' ');
}

std::string Indent(absl::string_view text, size_t indent) {
  std::string out;
  for (absl::string_view line :
       absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n')) {
    line = absl::StripTrailingAsciiWhitespace(line);
    absl::StrAppend(&out, std::string(line.empty() ? 0 : indent, ' '),
                    Printable(line), "\n");
  }
  return out;
}

std::string Table(std::vector<std::vector<std::string>> rows, size_t indent) {
  std::vector<size_t> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = PrintableLine(row[column]);
      widths[column] = std::max(widths[column], WidthOf(row[column]));
    }
  }
  std::string out;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      line += Pad(row[column], widths[column] + 2);
    }
    out += Indent(line, indent);
  }
  return out;
}

}  // namespace reprise
