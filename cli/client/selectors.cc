#include "cli/client/selectors.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/limits.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/test_choice.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

// Nullopt if it leads out of the root.
std::optional<std::string> Relative(const Path& path, const Path& root) {
  std::error_code ignored;
  for (const Path& form :
       {path.lexically_normal(), weakly_canonical(path, ignored)}) {
    if (!IsWithin(form.string(), root.string())) continue;
    return std::string(
        absl::StripSuffix(form.lexically_relative(root).string(), "/"));
  }
  return std::nullopt;
}

// An import path becomes a path from the root.
std::string FromImportPath(const std::string& word,
                           const pb::Execution& execution,
                           const TreeFiles& files) {
  static const RE2 kModule(R"re((?m)^module\s+"?([^\s"]+))re");
  for (const pb::Suite& suite : execution.suites()) {
    std::string module;
    if (suite.runner() == "go" && absl::StrContains(word, '/') &&
        RE2::PartialMatch(files.Read(JoinPath(suite.directory(), "go.mod")),
                          kModule, &module) &&
        IsWithin(word, module)) {
      return absl::StrCat(execution.checkout(), "/", suite.directory(),
                          word.substr(module.size()));
    }
  }
  return word;
}

std::string ForSuites(const std::string& typed, const pb::Execution& execution,
                      const std::string& directory, const ArmMaker& arms) {
  const std::string word = FromImportPath(typed, execution, arms.head_files());
  const absl::string_view path = FileOf(word);
  const bool has_name = path != word;
  const absl::StatusOr<std::string> found =
      FromRoot(std::string(absl::StripSuffix(word, has_name ? "" : "/...")),
               execution.checkout(), directory,
               [&](const std::string& it) { return arms.Has(it); });
  // "tests::parses" is a Rust module's test, though there is a folder `tests`.
  const bool is_rust = has_name && UsesRunner(execution, "cargo") &&
                       path.find_first_of("./") == path.npos &&
                       !(found.ok() && UsesRunner(execution, "go"));
  if (found.ok() && !is_rust) {
    const bool is_package = execution.runner() == "go" && !has_name &&
                            !absl::EndsWith(word, "...") &&
                            !absl::EndsWith(word, ".go") &&
                            (word != typed || word.front() == '.');
    return absl::StrCat(*found, is_package ? kPatternMark : "");
  }
  // The ids of these begin with a binary or a class, which no tree holds.
  if (has_name && !is_rust &&
      (UsesRunner(execution, "gtest") || UsesRunner(execution, "junit"))) {
    return typed;
  }
  return absl::StrCat(kPatternMark, typed);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ExpandSelectorFiles(
    const std::vector<std::string>& words) {
  std::vector<std::string> selectors;
  for (const std::string& word : words) {
    if (!absl::StartsWith(word, "@")) {
      selectors.push_back(word);
      continue;
    }
    const size_t before = selectors.size();
    ASSIGN_OR_RETURN(const std::string text, ReadUserFile(word.substr(1)));
    for (absl::string_view line :
         absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
      line = absl::StripAsciiWhitespace(line);
      if (line.size() > 1 && line.front() == line.back() &&
          absl::StrContains("\"'", line.front())) {
        line = line.substr(1, line.size() - 2);
      }
      if (!line.empty() && line.front() != '#') selectors.emplace_back(line);
    }
    // No selectors at all would mean every test.
    if (selectors.size() == before) {
      return Problem(word.substr(1) + " names no test", "",
                     "put one path or test id on each line");
    }
  }
  if (selectors.size() <= kMaxTests) return selectors;
  return Problem("too many selectors", "the limit is 100,000 tests",
                 "choose fewer");
}

absl::StatusOr<std::string> FromRoot(
    const std::string& selector, const Path& root, const std::string& directory,
    const std::function<bool(const std::string&)>& exists) {
  const std::string file(FileOf(selector));
  const std::string name = absl::StrReplaceAll(selector.substr(file.size()),
                                               {{root.string(), "<tree>"}});
  bool inside = false;
  for (const Path& from : {root / directory, root}) {
    const std::optional<std::string> path = Relative(from / file, root);
    inside |= path.has_value();
    if (path && !file.empty() && exists(*path)) return *path + name;
  }
  return Problem(
      "nothing matches " + selector,
      inside ? "neither tree has the file or folder " + file
             : "it lies outside the repository",
      "give a path or a test id, such as tests/test_mail.py::test_send");
}

absl::StatusOr<std::vector<std::string>> ResolveSelectors(
    const std::vector<std::string>& typed, const pb::Execution& execution,
    const std::string& directory, const ArmMaker& arms) {
  std::vector<std::string> selectors;
  for (const std::string& word : typed) {
    if (!execution.suites().empty() && !word.empty()) {
      selectors.push_back(ForSuites(word, execution, directory, arms));
      continue;
    }
    ASSIGN_OR_RETURN(
        selectors.emplace_back(),
        FromRoot(word, execution.checkout(), directory,
                 [&](const std::string& it) { return arms.Has(it); }));
  }
  return selectors;
}

}  // namespace reprise
