#include "review/budget/patterns.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace reprise {

absl::StatusOr<FilePatterns> FilePatterns::Compile(
    const std::vector<std::string>& patterns) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_dot_nl(true);
  FilePatterns compiled;
  for (const std::string& pattern : patterns) {
    absl::string_view path = absl::StripSuffix(pattern, "/");
    const bool anywhere = !absl::StrContains(path, '/');
    path = absl::StripPrefix(absl::StripPrefix(path, "./"), "/");
    const std::string expression = absl::StrReplaceAll(
        RE2::QuoteMeta(std::string(path)), {{R"(\*\*\/)", "(.*/)?"},
                                            {R"(\*\*)", ".*"},
                                            {R"(\*)", "[^/]*"},
                                            {R"(\?)", "[^/]"},
                                            {R"(\[\!)", "[^"},
                                            {R"(\[)", "["},
                                            {R"(\])", "]"},
                                            {R"(\-)", "-"}});
    const auto& made = compiled.patterns_.emplace_back(std::make_shared<RE2>(
        absl::StrCat(anywhere ? "(.*/)?" : "", expression, "(/.*)?"), options));
    if (path.empty() || pattern.front() == '!' || !made->ok() ||
        pattern.find_first_of("\\{") != std::string::npos) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", pattern, "' is not a pattern such as *.py, src/ or lib/**/*.c"));
    }
  }
  return compiled;
}

bool FilePatterns::Match(const std::string& file) const {
  return std::ranges::any_of(patterns_, [&](const auto& pattern) {
    return RE2::FullMatch(file, *pattern);
  });
}

}  // namespace reprise
