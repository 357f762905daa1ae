#include "cli/client/selectors.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/limits.h"
#include "common/base/selector.h"
#include "common/base/status.h"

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

}  // namespace reprise
