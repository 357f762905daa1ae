#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

// Python source as tokens. It takes any bytes and any version's syntax, since a
// change may well break a file.

namespace reprise::touched {

struct Token {
  enum Kind : uint8_t { kName, kString, kMark };
  // A string's is without its quotes. A mark is one character.
  absl::string_view text;
  Kind kind = kMark;
  // Of the logical line that it begins; else -1.
  int indent = -1;
  uint32_t line = 0;

  bool Is(absl::string_view word) const {
    return kind != kString && text == word;
  }
};
using Tokens = std::span<const Token>;

// Leaves out comments, and docstrings that hold no doctest. The tokens point
// into `source`.
std::vector<Token> Tokenize(absl::string_view source);

struct Import {
  // "pkg.mod.name" or "..mod". Its last parts may be attributes.
  std::string path;
  // The name that it binds; empty for a star.
  absl::string_view name;
};

// Of the statement whose keyword `import` is `tokens[at]`.
std::vector<Import> ImportsAt(Tokens tokens, size_t at);

}  // namespace reprise::touched
