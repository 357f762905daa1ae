#include "review/touched/likeness.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "review/touched/tokens.h"

namespace reprise::touched {
namespace {

// What a term counts for, by where the change has it.
constexpr double kInPath = 3;
constexpr double kChangedFunction = 1;
constexpr double kItsCaller = 0.4;
constexpr double kInChangedLine = 0.2;

struct Line {
  Tokens tokens;
  // The classes and functions around it, and the one that it begins.
  std::vector<absl::string_view> scopes;

  std::string Key() const {
    std::string key(scopes.empty() ? "" : scopes.back());
    for (const Token& token : tokens) absl::StrAppend(&key, " ", token.text);
    return key;
  }
};

std::vector<Line> LinesOf(Tokens tokens) {
  std::vector<Line> lines;
  std::vector<int> indents;
  std::vector<absl::string_view> scopes;
  for (auto start = tokens.begin(); start != tokens.end();) {
    const auto end = std::find_if(start + 1, tokens.end(), [](const Token& it) {
      return it.indent >= 0;
    });
    for (; !indents.empty() && indents.back() >= start->indent;
         indents.pop_back())
      scopes.pop_back();
    const auto word = start + (start->Is("async") ? 1 : 0);
    if (end - word > 1 && (word->Is("def") || word->Is("class"))) {
      indents.push_back(start->indent);
      scopes.push_back(word[1].text);
    }
    lines.push_back({Tokens(start, end), scopes});
    start = end;
  }
  return lines;
}

absl::string_view StemOf(absl::string_view path) {
  return NameOf(path).substr(0, NameOf(path).find('.'));
}

// "/cart" and "/item" of "carts/item.py".
std::vector<std::string> WordsOf(absl::string_view text) {
  std::vector<std::string> words;
  for (const absl::string_view word :
       absl::StrSplit(text, absl::ByAnyChar("/_.-"), absl::SkipEmpty())) {
    words.push_back("/" + absl::AsciiStrToLower(absl::StripSuffix(word, "s")));
  }
  return words;
}

}  // namespace

void Likeness::AddTerm(absl::string_view term, double weight) {
  double& known = terms_[term];
  known = std::max(known, weight);
}

void Likeness::AddWords(absl::string_view text, double weight) {
  for (const std::string& word : WordsOf(text)) AddTerm(word, weight);
}

void Likeness::AddChange(absl::string_view path, absl::string_view base,
                         absl::string_view head) {
  stems_.emplace(absl::StripPrefix(StemOf(path), "_"));
  AddWords(path, kInPath);
  const std::vector<Token> base_tokens = Tokenize(base);
  const std::vector<Token> head_tokens = Tokenize(head);
  const std::vector<Line> before = LinesOf(base_tokens);
  const std::vector<Line> after = LinesOf(head_tokens);
  absl::flat_hash_map<std::string, std::pair<const Line*, int>> surplus;
  for (const auto& [lines, sign] :
       {std::pair(&before, -1), std::pair(&after, 1)}) {
    for (const Line& line : *lines)
      surplus.try_emplace(line.Key(), &line, 0).first->second.second += sign;
  }
  absl::flat_hash_set<absl::string_view> changed;
  for (const auto& [key, entry] : surplus) {
    if (entry.second == 0) continue;
    changed.insert(entry.first->scopes.begin(), entry.first->scopes.end());
    for (const Token& token : entry.first->tokens) {
      if (token.kind == Token::kMark) continue;
      AddTerm(token.text, kInChangedLine);
      if (token.kind == Token::kName) AddWords(token.text, kInChangedLine);
    }
  }
  for (const absl::string_view name : changed) {
    AddTerm(name, kChangedFunction);
    AddWords(name, kChangedFunction);
  }
  for (const Line& line : after) {
    if (!line.scopes.empty() &&
        std::ranges::any_of(line.tokens, [&](const Token& it) {
          return it.kind == Token::kName && changed.contains(it.text);
        })) {
      AddTerm(line.scopes.back(), kItsCaller);
    }
  }
}

bool Likeness::IsNamedAfterChange(absl::string_view test_file) const {
  return stems_.contains(absl::StripSuffix(
      absl::StripPrefix(StemOf(test_file), "test_"), "_test"));
}

std::vector<double> Likeness::Scores(const std::vector<std::string>& test_files,
                                     const Tree& tree) const {
  // Ordered, so that sums do not depend on the seed of a hash.
  std::vector<std::set<absl::string_view>> shared(test_files.size());
  absl::flat_hash_map<absl::string_view, double> holders;
  for (size_t i = 0; i < test_files.size(); ++i) {
    const auto look_up = [&](absl::string_view term) {
      const auto found = terms_.find(term);
      if (found != terms_.end() && shared[i].insert(found->first).second)
        ++holders[found->first];
    };
    for (const std::string& word : WordsOf(test_files[i])) look_up(word);
    const std::string source = tree.Read(test_files[i]);
    for (const Token& token : Tokenize(source)) {
      if (token.kind != Token::kMark) look_up(token.text);
    }
  }
  std::vector<double> scores(test_files.size());
  for (size_t i = 0; i < test_files.size(); ++i) {
    for (const absl::string_view term : shared[i]) {
      const double rarity =
          std::log(static_cast<double>(test_files.size()) / holders.at(term));
      scores[i] += terms_.at(term) * rarity * rarity;
    }
  }
  return scores;
}

}  // namespace reprise::touched
