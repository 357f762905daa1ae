#include "review/scan/excerpt.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "review/scan/mask.h"

namespace reprise::scan {
namespace {

// Keeps the work linear in a line with many matches.
constexpr size_t kLongestValue = 1000;

}  // namespace

LineCursor::LineCursor(absl::string_view text, const Statement& statement)
    : text_(text.substr(0, statement.end)),
      number_(statement.line),
      begin_(statement.begin),
      end_(std::min(text_.find('\n', begin_), text_.size())) {}

bool LineCursor::MoveTo(size_t offset) {
  const uint32_t before = number_;
  while (end_ < std::min(offset, text_.size())) {
    ++number_;
    begin_ = end_ + 1;
    end_ = std::min(text_.find('\n', begin_), text_.size());
  }
  return number_ != before;
}

bool LineCursor::IsOpen(absl::string_view code) const {
  const absl::string_view line = absl::StripTrailingAsciiWhitespace(Of(code));
  return absl::EndsWith(line, "(") || absl::EndsWith(line, "=");
}

std::string Excerpt(absl::string_view text, size_t begin, size_t end,
                    size_t focus) {
  std::string excerpt;
  if (focus - begin > kLongestExcerpt * 3 / 4) {
    begin = focus - kLongestExcerpt / 4;
    excerpt = "...";
  }
  for (absl::string_view line :
       absl::StrSplit(text.substr(begin, end - begin), '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (line.empty()) continue;
    if (!excerpt.empty() && excerpt.back() != '(' && line.front() != ')' &&
        line.front() != '.')
      excerpt += ' ';
    absl::StrAppend(&excerpt, line.substr(0, kLongestExcerpt + 1));
    if (excerpt.size() > kLongestExcerpt) {
      size_t size = kLongestExcerpt;
      while (size > 0 && (excerpt[size] & 0xc0) == 0x80) --size;
      return excerpt.substr(0, size) + "...";
    }
  }
  return excerpt;
}

std::string Literal(const Source& source, size_t begin, size_t end) {
  std::string literal(source.code().substr(begin, end - begin));
  for (size_t at = 0; at < literal.size(); ++at) {
    if (literal[at] == kHidden) literal[at] = source.text()[begin + at];
  }
  return literal;
}

size_t EndOfValue(absl::string_view code, size_t begin, size_t least) {
  code = code.substr(0, least + kLongestValue);
  int depth = 0;
  size_t end = begin;
  for (; end < code.size(); ++end) {
    const char c = code[end];
    if (c == '(' || c == '[') {
      ++depth;
    } else if (depth > 0) {
      if (c == ')' || c == ']') --depth;
    } else if (end >= least && absl::StrContains(")]{},;\n", c)) {
      break;
    }
  }
  return end;
}

}  // namespace reprise::scan
