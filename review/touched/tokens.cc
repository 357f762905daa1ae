#include "review/touched/tokens.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace reprise::touched {
namespace {

bool InName(char c) {
  return absl::ascii_isalnum(c) || c == '_' || (c & 0x80) != 0;
}

class Lexer {
 public:
  explicit Lexer(absl::string_view source)
      : text_(absl::StripPrefix(source, "\xEF\xBB\xBF")) {
    tokens_.reserve(text_.size() / 6);
  }

  std::vector<Token> Run() {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == ' ' || c == '\t' || c == '\f') {
        ++at_;
      } else if (InName(c)) {
        Name();
      } else if (c == '\n' || c == '\r') {
        Step();
        if (depth_ == 0) EndLine();
      } else if (c == '#') {
        while (at_ < text_.size() && !AtBreak()) ++at_;
      } else if (c == '\\') {
        Escape();
      } else if (c == '"' || c == '\'') {
        String(c);
      } else {
        if (c == '(' || c == '[' || c == '{') ++depth_;
        if (c == ')' || c == ']' || c == '}') depth_ = std::max(depth_ - 1, 0);
        Token& token = Add(Token::kMark);
        token.text = text_.substr(at_++, 1);
      }
    }
    EndLine();
    return std::move(tokens_);
  }

 private:
  bool AtBreak() const { return text_[at_] == '\n' || text_[at_] == '\r'; }

  // Past one character, or one line break of any kind.
  void Step() {
    if (!AtBreak()) {
      ++at_;
      return;
    }
    at_ += text_.substr(at_, 2) == "\r\n" ? 2 : 1;
    ++line_;
    line_start_ = at_;
  }

  void Escape() {
    if (++at_ < text_.size()) Step();
  }

  Token& Add(Token::Kind kind) {
    const bool first = tokens_.size() == statement_;
    return tokens_.emplace_back(Token{
        {}, kind, first ? static_cast<int>(at_ - line_start_) : -1, line_});
  }

  void Name() {
    Token& token = Add(Token::kName);
    const size_t start = at_;
    while (at_ < text_.size() && InName(text_[at_])) ++at_;
    token.text = text_.substr(start, at_ - start);
  }

  void String(char quote) {
    Token& token = Add(Token::kString);
    const std::string triple(3, quote);
    const size_t width = text_.substr(at_, 3) == triple ? 3 : 1;
    const size_t start = at_ += width;
    while (at_ < text_.size() && (width == 3 || !AtBreak())) {
      if (text_[at_] == quote && (width == 1 || text_.substr(at_, 3) == triple))
        break;
      text_[at_] == '\\' ? Escape() : Step();
    }
    token.text = text_.substr(start, at_ - start);
    if (at_ < text_.size() && text_[at_] == quote) at_ += width;
  }

  void EndLine() {
    const size_t size = tokens_.size() - statement_;
    if ((size == 1 || (size == 2 && tokens_[statement_].Is("r"))) &&
        tokens_.back().kind == Token::kString &&
        !absl::StrContains(tokens_.back().text, ">>>")) {
      tokens_.resize(statement_);
    }
    statement_ = tokens_.size();
  }

  absl::string_view text_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  uint32_t line_ = 1;
  int depth_ = 0;
  // The first token of the logical line.
  size_t statement_ = 0;
  std::vector<Token> tokens_;
};

// What stands between `from` and `import`, ending in a dot.
std::string FromPart(Tokens tokens, size_t at) {
  size_t first = at;
  while (
      first > 0 && tokens[first].indent < 0 && !tokens[first].Is("from") &&
      (tokens[first - 1].kind == Token::kName || tokens[first - 1].Is("."))) {
    --first;
  }
  std::string from;
  if (!tokens[first].Is("from")) return from;
  for (++first; first < at; ++first) absl::StrAppend(&from, tokens[first].text);
  return from.ends_with('.') ? from : from + ".";
}

}  // namespace

std::vector<Token> Tokenize(absl::string_view source) {
  return Lexer(source).Run();
}

std::vector<Import> ImportsAt(Tokens tokens, size_t at) {
  const std::string from = FromPart(tokens, at);
  std::vector<Import> imports;
  bool begins = true;
  for (++at; at < tokens.size() && tokens[at].indent < 0; ++at) {
    const Token& token = tokens[at];
    if (token.Is("(")) continue;
    if (token.Is(",")) {
      begins = true;
    } else if (token.kind != Token::kName && !token.Is(".") && !token.Is("*")) {
      break;
    } else if (std::exchange(begins, false)) {
      imports.push_back(
          {absl::StrCat(from, token.text), token.Is("*") ? "" : token.text});
    } else if (tokens[at - 1].Is("as")) {
      imports.back().name = token.text;
    } else if (!token.Is("as")) {
      absl::StrAppend(&imports.back().path, token.text);
    }
  }
  return imports;
}

}  // namespace reprise::touched
