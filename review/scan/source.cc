#include "review/scan/source.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "review/scan/mask.h"

namespace reprise::scan {
namespace {

constexpr size_t kNone = absl::string_view::npos;
// So that a table, or a bracket that was misread, does not swallow the file.
constexpr int kLongestStatement = 60;
// How many statements away a body or an owner is looked for.
constexpr size_t kReach = 24;
constexpr size_t kLongestBlock = 300;

bool IsCloser(char c) { return c == ')' || c == ']' || c == '}'; }

// Tells, line by line, whether a statement goes on.
class Continuation {
 public:
  explicit Continuation(const Language& language)
      : joins_(language.Has(Language::kStrings)),
        has_blocks_(language.Has(Language::kSlashComments)) {}

  bool After(absl::string_view line, absl::string_view rest) {
    if (!joins_) return false;
    char previous = last_;
    for (const char c : line) {
      if (c == '(' || c == '[' || c == '{') {
        const bool literal = !has_blocks_ || previous == '(' || previous == ',';
        open_ += c == '{' && literal ? '(' : c;
      } else if (IsCloser(c) && !open_.empty()) {
        open_.pop_back();
      }
      if (!absl::ascii_isspace(c)) previous = c;
    }
    last_ = previous;
    // Past any comments, but not once for each line of a comment.
    const absl::string_view next =
        last_ == ' ' ? "" : absl::StripLeadingAsciiWhitespace(rest);
    const bool goes_on =
        (!open_.empty() && !absl::StrContains(open_, '{')) || last_ == '\\' ||
        (has_blocks_ &&
         (last_ == '=' || last_ == '.' ||
          (absl::StartsWith(next, ".") && last_ != ',' && last_ != '{')));
    if (goes_on && ++lines_ < kLongestStatement) return true;
    open_.clear();
    last_ = ' ';
    lines_ = 0;
    return false;
  }

 private:
  bool joins_;
  bool has_blocks_;
  std::string open_;
  char last_ = ' ';
  int lines_ = 0;
};

}  // namespace

Source::Source(const Language& language, absl::string_view text)
    : text_(text), code_(Mask(language, text)) {
  Continuation continuation(language);
  bool goes_on = false;
  uint32_t line = 1;
  for (size_t begin = 0; begin < code_.size();) {
    const size_t end = std::min(code_.find('\n', begin), code_.size());
    const absl::string_view written = text_.substr(begin, end - begin);
    if (!absl::StripLeadingAsciiWhitespace(written).empty()) {
      if (!goes_on) statements_.push_back({.begin = begin, .line = line});
      statements_.back().end = end;
      goes_on = continuation.After(code().substr(begin, end - begin),
                                   code().substr(end));
    }
    line += 1 + std::ranges::count(written, '\n');
    begin = end + 1;
  }
}

void Source::AppendNormal(size_t begin, size_t end, std::string& out) const {
  const size_t start = out.size();
  for (size_t at = begin; at < end; ++at) {
    const char c = code_[at];
    if (c == kHidden) {
      if (text_[at] != '\r') out += text_[at] == '\n' ? ' ' : text_[at];
    } else if (!absl::ascii_isspace(c) && c != ';' && c != '\\') {
      if (IsCloser(c) && out.size() > start && out.back() == ',')
        out.pop_back();
      out += c == '\'' ? '"' : c;
    }
  }
  if (out.size() > start && out.back() == ',') out.pop_back();
}

std::string Source::Normal(size_t begin, size_t end) const {
  std::string normal;
  AppendNormal(begin, end, normal);
  return normal;
}

std::string Source::Outline() const {
  std::string outline;
  outline.reserve(text_.size());
  for (const Statement& it : statements_) {
    const size_t start = outline.size();
    AppendNormal(it.begin, it.end, outline);
    if (outline.size() == start) {
      const size_t end = std::min(text_.find('\n', it.begin), it.end);
      absl::StrAppend(
          &outline, " ",
          absl::StripAsciiWhitespace(text_.substr(it.begin, end - it.begin)));
    }
    outline += '\n';
  }
  return outline;
}

size_t Source::IndentOf(size_t statement) const {
  return Code(statements_[statement]).find_first_not_of(" \t\r");
}

absl::string_view Source::Body(size_t statement) const {
  const size_t indent = IndentOf(statement);
  const size_t limit = std::min(statements_.size(), statement + kReach);
  size_t last = statement;
  while (last + 1 < limit &&
         (IndentOf(last + 1) > indent ||
          absl::StripAsciiWhitespace(Code(statements_[last + 1])) == "{"))
    ++last;
  const size_t begin = statements_[statement].end;
  return code().substr(begin, statements_[last].end - begin);
}

size_t Source::Opener(size_t statement) const {
  const size_t indent = IndentOf(statement);
  for (size_t back = 1; back <= std::min(statement, kLongestBlock); ++back) {
    if (IndentOf(statement - back) <= indent) return statement - back;
  }
  return statement;
}

absl::string_view Source::Owner(size_t statement) const {
  const auto stripped = [this](size_t index) {
    return absl::StripAsciiWhitespace(Code(statements_[index]));
  };
  const auto precedes = [&](size_t index) {
    const absl::string_view line = stripped(index);
    return line.empty() || line.front() == '@' || absl::StartsWith(line, "#[");
  };
  if (precedes(statement)) {
    const size_t limit = std::min(statements_.size(), statement + kReach);
    for (size_t next = statement; next < limit; ++next) {
      if (!precedes(next)) return stripped(next);
    }
    return "";
  }
  const size_t indent = IndentOf(statement);
  for (size_t back = 1; back <= std::min(statement, kReach); ++back) {
    const size_t other = IndentOf(statement - back);
    if (other != kNone && other < indent) return stripped(statement - back);
  }
  return "";
}

}  // namespace reprise::scan
