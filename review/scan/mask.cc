#include "review/scan/mask.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace reprise::scan {
namespace {

using enum Language::Feature;

constexpr size_t kNone = absl::string_view::npos;
// Bounds on looking ahead, which keep the work linear on malformed text.
constexpr size_t kLongestRegex = 400;
constexpr size_t kLongestDelimiter = 16;

bool IsOneWord(absl::string_view text) {
  const bool option = absl::StartsWith(text, "-");
  return std::ranges::all_of(text, [option](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.' ||
           (option && c == '=');
  });
}

// Each Read function takes the offset of a character that may open something,
// masks that, and gives the offset at which code goes on.
class Masker {
 public:
  Masker(const Language& language, absl::string_view text)
      : language_(language), text_(text), code_(text) {}

  std::string Run() && {
    if (language_.Has(kProse)) Blank(0, text_.size());
    for (size_t at = 0; at < text_.size();) {
      at = language_.Has(kSettings) ? ReadSettings(at) : ReadCode(at);
    }
    return std::move(code_);
  }

 private:
  char At(size_t at) const { return at < text_.size() ? text_[at] : '\n'; }
  bool Sees(size_t at, absl::string_view word) const {
    return absl::StartsWith(text_.substr(at), word);
  }
  size_t Find(absl::string_view word, size_t from) const {
    return std::min(text_.find(word, from), text_.size());
  }

  size_t Blank(size_t begin, size_t end) {
    end = std::min(end, text_.size());
    for (size_t at = begin; at < end; ++at) {
      if (code_[at] != '\n') code_[at] = ' ';
    }
    return end;
  }

  size_t Hide(size_t begin, size_t end) {
    end = std::min(end, text_.size());
    if (!IsOneWord(text_.substr(begin, end - begin)))
      std::fill_n(&code_[begin], end - begin, kHidden);
    return end;
  }

  size_t ReadSettings(size_t at) {
    const char c = text_[at];
    if (c == '<' && Sees(at, "<!--")) return Blank(at, Find("-->", at) + 3);
    const char previous = At(at - 1);
    const bool comment = c == '#' || (c == '/' && Sees(at, "// ")) ||
                         (c == ';' && previous == '\n');
    return comment && absl::ascii_isspace(previous) ? Blank(at, Find("\n", at))
                                                    : at + 1;
  }

  size_t ReadCode(size_t at) {
    switch (text_[at]) {
      case '#':
        return language_.Has(kHashComments) ? Blank(at, Find("\n", at))
                                            : at + 1;
      case '/':
        return language_.Has(kSlashComments) ? ReadSlash(at) : at + 1;
      case '`':
        if (language_.Has(kTemplates)) return ReadTemplate(at);
        return language_.Has(kBackticks) ? Hide(at + 1, Find("`", at + 1)) + 1
                                         : at + 1;
      case '\'':
        if (language_.Has(kCharacters)) return ReadCharacter(at);
        [[fallthrough]];
      case '"':
        return language_.Has(kStrings) ? ReadString(at) : at + 1;
      default:
        return at + 1;
    }
  }

  size_t ReadSlash(size_t at) {
    if (At(at + 1) == '/') return Blank(at, Find("\n", at));
    if (At(at + 1) != '*')
      return language_.Has(kTemplates) ? ReadRegex(at) : at + 1;
    size_t end = at + 2;
    for (int depth = 1; depth > 0 && end < text_.size(); ++end) {
      if (Sees(end, "*/")) {
        --depth;
        ++end;
      } else if (language_.Has(kNestedComments) && Sees(end, "/*")) {
        ++depth;
        ++end;
      }
    }
    return Blank(at, end);
  }

  // A slash after an operand divides.
  size_t ReadRegex(size_t at) {
    const absl::string_view before = absl::StripTrailingAsciiWhitespace(
        absl::string_view(code_).substr(0, at));
    if (!before.empty() && !absl::StrContains("(,=:[!&|?{;", before.back()) &&
        !absl::EndsWith(before, "return") && !absl::EndsWith(before, "=>"))
      return at + 1;
    bool in_class = false;
    for (size_t end = at + 1; At(end) != '\n' && end < at + kLongestRegex;
         ++end) {
      const char c = text_[end];
      if (c == '/' && !in_class) return Hide(at + 1, end) + 1;
      if (c == '\\') ++end;
      if (c == '[' || c == ']') in_class = c == '[';
    }
    return at + 1;
  }

  size_t ReadTemplate(size_t at) {
    std::string open = "`";
    size_t end = at + 1;
    for (; end < text_.size(); ++end) {
      const char c = text_[end];
      const bool in_text = open.back() == '`';
      if (c == '\\') {
        ++end;
      } else if (c == (in_text ? '`' : '}')) {
        open.pop_back();
        if (open.empty()) break;
      } else if (in_text ? c == '{' && text_[end - 1] == '$'
                         : c == '{' || c == '`') {
        open += c;
      }
    }
    return Hide(at + 1, end) + 1;
  }

  size_t ReadCharacter(size_t at) {
    if (At(at + 1) == '\\') return ReadString(at);
    size_t end = at + 2;
    while ((At(end) & 0xc0) == 0x80) ++end;
    return At(end) == '\'' && At(at + 1) != '\n' ? Hide(at + 1, end) + 1
                                                 : at + 1;
  }

  // What ends the raw string whose quote is at `at`; empty if it is not raw.
  std::string RawCloser(size_t at) const {
    if (text_[at] != '"') return "";
    if (language_.Has(kRustStrings)) {
      size_t hashes = 0;
      while (At(at - hashes - 1) == '#') ++hashes;
      if (At(at - hashes - 1) == 'r') return '"' + std::string(hashes, '#');
    } else if (language_.Has(kCppRawStrings) && At(at - 1) == 'R') {
      const absl::string_view rest = text_.substr(at + 1, kLongestDelimiter);
      const size_t open = rest.find_first_of("( \"");
      if (open != kNone && rest[open] == '(')
        return absl::StrCat(")", rest.substr(0, open), "\"");
    }
    return "";
  }

  size_t ReadString(size_t at) {
    if (const std::string closer = RawCloser(at); !closer.empty())
      return Hide(at + 1, Find(closer, at + 1) + closer.size() - 1) + 1;
    const char quote = text_[at];
    const bool triple = language_.Has(kTripleQuotes) && At(at + 1) == quote &&
                        At(at + 2) == quote;
    const absl::string_view closer = text_.substr(at, triple ? 3 : 1);
    const size_t begin = at + closer.size();
    size_t end = begin;
    for (; end < text_.size(); ++end) {
      const char c = text_[end];
      if (c == quote && Sees(end, closer)) break;
      if (c == '\\') end += Sees(end, "\\\r\n") ? 2 : 1;
      // A stray quote spoils no more than its line.
      if (c == '\n' && !triple && !language_.Has(kRustStrings))
        return Hide(begin, end);
    }
    return Hide(begin, end) + closer.size();
  }

  const Language& language_;
  absl::string_view text_;
  std::string code_;
};

}  // namespace

std::string Mask(const Language& language, absl::string_view text) {
  return Masker(language, text).Run();
}

}  // namespace reprise::scan
