#pragma once

#include <re2/re2.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/config/toml.h"
#include "review/scan/language.h"

namespace reprise::scan {

// A regular expression over bytes. It is compiled at its first use, since a
// usual change needs few of them. Use it from one thread.
class Pattern {
 public:
  Pattern() = default;
  explicit Pattern(std::string text) : text_(std::move(text)) {}

  bool empty() const { return text_.empty(); }
  const RE2& Compiled() const;
  bool IsIn(absl::string_view text) const;

  struct Match {
    size_t begin;
    size_t end;
    // What the first group that took part holds.
    std::optional<absl::string_view> group;
  };
  std::optional<Match> Find(absl::string_view text, size_t from) const;

 private:
  std::string text_;
  mutable std::unique_ptr<RE2> compiled_;
};

// A table of [[scan_rules]]. docs/scan.md describes its keys.
struct Rule {
  std::string name;
  Pattern pattern;
  Pattern unless;
  Pattern body;
  Pattern opener;
  Pattern files;
  std::vector<std::string> words;
  std::vector<std::string> languages;
  // Empty if it follows from where the hit is.
  std::string fixed_class;
  bool on_removal = false;

  // Whether it is about what a test checks, rather than about its timing.
  bool IsOnOracle() const;
  bool AppliesTo(absl::string_view path, const Language& language) const;
  // Whether `lower`, a statement in lower case, is worth matching.
  bool MayMatch(absl::string_view lower) const;
};

class Rules {
 public:
  // The user's tables, and then the built-in ones. An error names the line.
  static absl::StatusOr<Rules> With(const std::vector<Toml>& tables);

  const std::vector<Rule>& all() const { return rules_; }
  // Whether a file's content matters.
  bool Reads(absl::string_view path) const;
  // False for most statements that no rule matches, and quickly.
  bool MayMatch(absl::string_view lower) const;

 private:
  std::vector<Rule> rules_;
  Pattern any_word_;
};

}  // namespace reprise::scan
