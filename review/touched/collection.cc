#include "review/touched/collection.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/selector.h"
#include "common/config/toml.h"

namespace reprise::touched {
namespace {

using Words = std::vector<std::string>;
using Values = std::map<std::string, Words>;

// In pytest's order of preference, each with its section.
constexpr std::pair<const char*, const char*> kFiles[] = {
    {"pytest.toml", "pytest."},         {".pytest.toml", "pytest."},
    {"pytest.ini", "[pytest]"},         {".pytest.ini", "[pytest]"},
    {"pyproject.toml", "tool.pytest."}, {"tox.ini", "[pytest]"},
    {"setup.cfg", "[tool:pytest]"}};

void AddWords(absl::string_view text, Words& words) {
  for (const absl::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n\"'"), absl::SkipEmpty())) {
    words.emplace_back(word);
  }
}

std::optional<Values> FromToml(const std::string& text, const char* section) {
  std::optional<Values> values;
  for (const auto& [key, entry] : ParseToml(text).value_or(Toml())) {
    if (!key.starts_with(section)) continue;
    if (!values) values.emplace();
    Words& words = (*values)[key.substr(key.rfind('.') + 1)];
    for (const std::string& value : entry.values) AddWords(value, words);
  }
  return values;
}

std::optional<Values> FromIni(const std::string& text, const char* section) {
  const size_t start = text.find(section);
  if (start == std::string::npos) return std::nullopt;
  Values values;
  std::string key;
  for (absl::string_view line :
       absl::StrSplit(absl::string_view(text).substr(start + strlen(section)),
                      absl::ByAnyChar("\r\n"), absl::SkipWhitespace())) {
    if (line[0] == '[') break;
    if (absl::StrContains("#;", absl::StripLeadingAsciiWhitespace(line)[0]))
      continue;
    if (!absl::ascii_isspace(line[0])) {
      const std::pair<absl::string_view, absl::string_view> parts =
          absl::StrSplit(line, absl::MaxSplits(absl::ByAnyChar("=:"), 1));
      key = std::string(absl::StripAsciiWhitespace(parts.first));
      line = parts.second;
    }
    AddWords(line, values[key]);
  }
  return values;
}

std::string Normal(const std::string& folder, const std::string& path) {
  const std::string joined = (Path(folder) / path).lexically_normal();
  return joined == "." ? "" : std::string(absl::StripSuffix(joined, "/"));
}

// What follows each use of `option`.
Words ValuesOf(const Words& arguments, const std::string& option) {
  Words values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i > 0 && arguments[i - 1] == option) values.push_back(arguments[i]);
    if (arguments[i].starts_with(option + "="))
      values.push_back(arguments[i].substr(option.size() + 1));
  }
  return values;
}

// As in pytest, a pattern with no slash is for the last name alone.
bool AnyMatches(const Words& patterns, absl::string_view path) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(
               ("*/" + pattern).c_str(),
               absl::StrCat(
                   "/", absl::StrContains(pattern, '/') ? path : NameOf(path))
                   .c_str(),
               0) == 0;
  });
}

// Only a plain list counts: what is ignored under a condition may well run.
Words IgnoredBy(const std::string& conftest) {
  static const RE2 kList(
      R"((?m)^collect_ignore(?:_glob)?\s*=\s*\[((?:[^\[\]()])*)\]\s*(?:#.*)?$)");
  static const RE2 kText(R"re(["']([^"'\n]+)["'])re");
  Words words;
  re2::StringPiece rest(conftest);
  for (re2::StringPiece list; RE2::FindAndConsume(&rest, kList, &list);) {
    for (std::string word; RE2::FindAndConsume(&list, kText, &word);)
      words.push_back(word);
  }
  return words;
}

}  // namespace

bool Covers(const std::string& pattern, absl::string_view path) {
  return pattern.empty() || pattern == path ||
         fnmatch(pattern.c_str(), std::string(path).c_str(), FNM_LEADING_DIR) ==
             0;
}

Collection::Collection(const Tree& tree,
                       const std::vector<std::string>& arguments) {
  for (const auto& [name, section] : kFiles) {
    for (const auto& [path, entry] : tree.files) {
      if (!path.ends_with(name) || NameOf(path) != name) continue;
      auto values = (path.ends_with(".toml") ? FromToml : FromIni)(
          tree.Read(path), section);
      if (values)
        options_.try_emplace(std::string(FolderOf(path)), path, *values);
    }
  }
  options_.try_emplace("");
  for (auto& [folder, options] : options_) {
    Words& added = options.values["addopts"];
    added.append_range(arguments);
    for (const char* option : {"--ignore", "--ignore-glob"}) {
      for (const std::string& pattern : ValuesOf(added, option))
        ignored_[folder].push_back(Normal(folder, pattern));
    }
    for (std::string& path : options.values["testpaths"])
      path = Normal(folder, path);
    // pytest searches everywhere if none of them is there.
    std::erase_if(options.values["testpaths"], [&](const std::string& path) {
      const auto next = tree.files.lower_bound(PrefixOf(path));
      return !absl::StrContains(path, '*') && !tree.files.contains(path) &&
             (next == tree.files.end() || !Covers(path, next->first));
    });
  }
  for (const auto& [path, entry] : tree.files) {
    if (NameOf(path) != "conftest.py") continue;
    const std::string folder(FolderOf(path));
    for (const std::string& pattern : IgnoredBy(tree.Read(path)))
      ignored_[folder].push_back(Normal(folder, pattern));
  }
}

const std::pair<const std::string, Collection::Options>& Collection::Nearest(
    absl::string_view path) const {
  do {
    path = FolderOf(path);
  } while (!options_.contains(std::string(path)));
  return *options_.find(std::string(path));
}

bool Collection::Collects(const std::string& path, bool has_doctests) const {
  const auto& [root, options] = Nearest(path);
  if (!AnyMatches(options.Get("python_files", {"test_*.py", "*_test.py"}),
                  path) &&
      !(has_doctests &&
        std::ranges::contains(options.Get("addopts"), "--doctest-modules"))) {
    return false;
  }
  const auto covers = [&](const std::string& it) { return Covers(it, path); };
  const Words searched = options.Get("testpaths");
  if (!searched.empty() && std::ranges::none_of(searched, covers)) return false;
  const Words avoided =
      options.Get("norecursedirs",
                  {"*.egg", ".*", "build", "dist", "node_modules", "venv"});
  for (std::string folder = path; !folder.empty();) {
    folder = std::string(FolderOf(folder));
    if (folder.size() > root.size() &&
        !std::ranges::contains(searched, folder) && AnyMatches(avoided, folder))
      return false;
    if (ignored_.contains(folder) &&
        std::ranges::any_of(ignored_.at(folder), covers))
      return false;
  }
  return true;
}

bool Collection::HasUsualNames(const std::string& path) const {
  const Options& options = Nearest(path).second;
  return std::ranges::all_of(
             options.Get("python_functions"),
             [](const auto& it) { return it.starts_with("test"); }) &&
         std::ranges::all_of(options.Get("python_classes"), [](const auto& it) {
           return it.starts_with("Test");
         });
}

std::vector<std::string> Collection::Roots() const {
  Words roots;
  for (const auto& [folder, options] : options_) {
    for (const std::string& path : options.Get("pythonpath"))
      roots.push_back(Normal(folder, path));
  }
  return roots;
}

std::map<std::string, std::vector<std::string>> Collection::Plugins() const {
  std::map<std::string, Words> plugins;
  for (const auto& [folder, options] : options_) {
    if (!options.file.empty())
      plugins[options.file] = ValuesOf(options.Get("addopts"), "-p");
  }
  return plugins;
}

}  // namespace reprise::touched
