#include "common/base/test_choice.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/selector.h"

namespace reprise {
namespace {

// What follows the file in a test's name.
absl::string_view OwnName(absl::string_view name) {
  return absl::StripPrefix(name.substr(FileOf(name).size()), "::");
}

// The selectors that stand for `name` and need no pattern.
std::vector<absl::string_view> PlainSelectors(absl::string_view name,
                                              const std::string& runner) {
  std::vector<absl::string_view> selectors = SelectorsOf(name);
  const size_t file = FileOf(name).size();
  if (runner != "go" && runner != "gtest") return selectors;
  selectors.push_back(name.substr(0, file + 2));
  for (size_t at = file;
       (at = name.find_first_of("/.", at + 1)) != name.npos;) {
    if (name[at] == '/' || runner == "gtest")
      selectors.push_back(name.substr(0, at));
  }
  return selectors;
}

// Splits as `go test -run` does: not inside brackets or parentheses.
std::vector<absl::string_view> SplitRegex(absl::string_view pattern, char by) {
  std::vector<absl::string_view> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    depth += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
    if (c == '\\') ++at;
    if (c != by || depth > 0) continue;
    parts.push_back(pattern.substr(start, at - start));
    start = at + 1;
  }
  parts.push_back(pattern.substr(start));
  return parts;
}

}  // namespace

bool GtestFilterSelects(absl::string_view filter, absl::string_view name) {
  const auto any = [name = std::string(name)](absl::string_view patterns) {
    const std::vector<std::string> globs = absl::StrSplit(
        absl::StrReplaceAll(patterns, {{"[", "\\["}, {"\\", "\\\\"}}), ':');
    return std::ranges::any_of(globs, [&](const std::string& glob) {
      return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
    });
  };
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(filter, absl::MaxSplits('-', 1));
  return (parts.first.empty() || any(parts.first)) && !any(parts.second);
}

void TestChoice::Add(const std::string& selector) {
  selectors_.push_back(selector);
  if (absl::StartsWith(selector, kPatternMark)) {
    patterns_.push_back(selector);
    return;
  }
  paths_.insert(selector);
  above_.emplace(FileOf(selector));
  above_.emplace(
      selector.substr(0, selector.find('/', FileOf(selector).size())));
}

bool TestChoice::Finds(absl::string_view pattern,
                       absl::string_view text) const {
  auto& regex = compiled_[std::string(pattern)];
  if (!regex) regex = std::make_shared<RE2>(std::string(pattern), RE2::Quiet);
  return regex->ok() && RE2::PartialMatch({text.data(), text.size()}, *regex);
}

bool TestChoice::NameMatches(const std::string& runner,
                             absl::string_view pattern,
                             absl::string_view name) const {
  if (runner == "gtest") return GtestFilterSelects(pattern, name);
  if (runner == "jest" || runner == "vitest") {
    return Finds(absl::StrCat(runner == "jest" ? "(?i)" : "", pattern),
                 absl::StrReplaceAll(name, {{"::", " "}}));
  }
  if (runner != "go") return absl::StrContains(name, pattern);
  const std::vector<absl::string_view> levels = absl::StrSplit(name, '/');
  return std::ranges::any_of(SplitRegex(pattern, '|'), [&](auto alternative) {
    const std::vector<absl::string_view> parts = SplitRegex(alternative, '/');
    return parts.size() <= levels.size() &&
           std::equal(
               parts.begin(), parts.end(), levels.begin(),
               [&](auto part, auto level) { return Finds(part, level); });
  });
}

bool TestChoice::Matches(const std::string& runner, const std::string& pattern,
                         const pb::Test& test) const {
  if (runner == "jest") return Finds("(?i)" + pattern, test.file());
  if (runner == "vitest") {
    return absl::StrContains(absl::AsciiStrToLower(test.file()),
                             absl::AsciiStrToLower(pattern));
  }
  // A binary, by the end of its path or by a longer one.
  const std::string binary = absl::StrCat("/", FileOf(test.name()));
  if (runner == "gtest" && (absl::EndsWith(binary, "/" + pattern) ||
                            absl::EndsWith(pattern, binary))) {
    return true;
  }
  if (runner == "junit") {
    return absl::StrContains(test.name(),
                             absl::StrReplaceAll(pattern, {{"#", "::"}}));
  }
  return runner != "pytest" &&
         NameMatches(runner, pattern, OwnName(test.name()));
}

bool TestChoice::Has(const pb::Test& test) const {
  const pb::Suite& suite =
      test.suite() < static_cast<uint32_t>(execution_.suites_size())
          ? execution_.suites(static_cast<int>(test.suite()))
          : pb::Suite::default_instance();
  const std::string& runner = suite.runner();
  const absl::string_view name = OwnName(test.name());
  // A file that stands for its tests cannot be told apart by their names.
  if (const auto filter = suite.settings().find("filter");
      filter != suite.settings().end() && !name.empty() &&
      !NameMatches(runner, filter->second, name)) {
    return false;
  }
  bool chosen = false;
  const auto note = [&](absl::string_view selector) {
    matched_.emplace(selector);
    chosen = true;
  };
  for (const std::string* path : {&test.name(), &test.file()}) {
    for (const absl::string_view selector : PlainSelectors(*path, runner)) {
      if (paths_.contains(selector)) note(selector);
    }
  }
  for (const std::string& selector : patterns_) {
    if (Matches(runner, selector.substr(kPatternMark.size()), test))
      note(selector);
  }
  return chosen;
}

bool TestChoice::MayHaveUnder(const std::string& name, uint32_t suite) const {
  const pb::Suite& of = execution_.suites(static_cast<int>(suite));
  const absl::string_view own = OwnName(name);
  // Of a Go pattern, the first level decides on a test and its subtests.
  const auto may_match = [&](absl::string_view pattern) {
    return of.runner() != "go" || own.empty() ||
           std::ranges::any_of(SplitRegex(pattern, '|'), [&](auto alternative) {
             return Finds(SplitRegex(alternative, '/').front(), own);
           });
  };
  if (const auto filter = of.settings().find("filter");
      filter != of.settings().end() && !may_match(filter->second)) {
    return false;
  }
  return above_.contains(name) ||
         std::ranges::any_of(
             PlainSelectors(name, of.runner()),
             [&](absl::string_view it) { return paths_.contains(it); }) ||
         std::ranges::any_of(patterns_, [&](absl::string_view selector) {
           return may_match(selector.substr(kPatternMark.size()));
         });
}

std::vector<std::string> TestChoice::Unmatched() const {
  std::vector<std::string> unmatched;
  for (const absl::string_view selector : selectors_) {
    if (matched_.contains(selector)) continue;
    unmatched.emplace_back(absl::StripSuffix(
        absl::StripPrefix(selector, kPatternMark), kPatternMark));
  }
  return unmatched;
}

}  // namespace reprise
