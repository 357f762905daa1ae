#include "review/scan/language.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace reprise::scan {
namespace {

using enum Language::Feature;

constexpr unsigned kLikeC = kSlashComments | kStrings | kCharacters;

constexpr Language kLanguages[] = {
    {"python", kHashComments | kStrings | kTripleQuotes, " py pyx pyw "},
    {"javascript", kSlashComments | kStrings | kBackticks | kTemplates,
     " js jsx mjs cjs ts tsx mts cts vue svelte "},
    {"go", kLikeC | kBackticks, " go "},
    {"rust", kLikeC | kNestedComments | kRustStrings, " rs "},
    {"java", kLikeC | kTripleQuotes, " java kt scala groovy "},
    {"c", kLikeC | kCppRawStrings,
     " c h cc hh cpp hpp cxx hxx c++ h++ ipp inl inc tcc cu cuh m mm "},
    {"config", kSettings,
     " toml ini cfg yml yaml gradle kts properties cmake mk bazel bzl bazelrc "
     "sh bash mocharc taprc "},
    {"prose", kProse, " md mdx markdown rst adoc "},
    {"text", 0, ""},
};

const Language& Named(absl::string_view name) {
  return *std::ranges::find(kLanguages, name, &Language::name);
}

absl::string_view BaseName(absl::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace

std::span<const Language> Languages() { return kLanguages; }

const Language* LanguageOf(absl::string_view path) {
  static const RE2 kGenerated(R"([.-](min\.[cm]?js|lock\.ya?ml)$)",
                              RE2::Latin1);
  static const RE2 kConfig(
      R"((gnu)?makefile(\.am)?|justfile|jenkinsfile|cmakelists\.txt|)"
      R"(.*requirements.*\.txt|(pom|testng|build)\.xml|)"
      R"((package|deno|cypress|cmake\w*presets|.*(jest|mocha|test).*)"
      R"((config|rc).*|\.mocharc|jest.*)\.jsonc?)",
      RE2::Latin1);
  const std::string name = absl::AsciiStrToLower(BaseName(path));
  if (RE2::PartialMatch(name, kGenerated)) return nullptr;
  if (RE2::FullMatch(name, kConfig)) return &Named("config");
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos) return &Named("text");
  const std::string extension = absl::StrCat(" ", name.substr(dot + 1), " ");
  for (const Language& language : kLanguages) {
    if (absl::StrContains(language.extensions, extension)) return &language;
  }
  return nullptr;
}

const Language& LanguageOf(absl::string_view path, absl::string_view content) {
  const Language* known = LanguageOf(path);
  if (known != nullptr && known->name != "text") return *known;
  if (!absl::StartsWith(content, "#!")) return Named("text");
  const absl::string_view first = content.substr(0, content.find('\n'));
  if (absl::StrContains(first, "python")) return Named("python");
  if (absl::StrContains(first, "node")) return Named("javascript");
  return Named(absl::StrContains(first, "sh") ? "config" : "text");
}

bool IsTestPath(absl::string_view path) {
  static const RE2 kTest(
      R"((?i:(^|[/_.-])((unit|py|j|g)?test(s|ing|suite|data|s?utils?|helpers?|)"
      R"(case|lib|kit)?|conftest|e2e|cypress|fixtures?|mocks?|)"
      R"(bench(es|marks?)?)[/_.-]|(^|/)specs?/|[._](spec|cy)\.\w+$)|)"
      R"((^|/)Test[A-Z]|[a-z\d](Tests?|TestCase|IT|Spec|TestFixtures)[./]|)"
      R"((^|/)(\.(github|circleci|buildkite|ci|gitlab|travis|mocharc|bazelrc)|)"
      R"(ci/|Jenkinsfile|azure-pipelines|CMake|pom\.xml|build\.gradle|)"
      R"((tox|noxfile|setup|pyproject|package|nextest|testng|jest|vitest|)"
      R"(playwright|karma|wdio|ava)\.(ini|py|cfg|toml|json|xml|conf|setup)))",
      RE2::Latin1);
  return RE2::PartialMatch({path.data(), path.size()}, kTest);
}

size_t StartOfInlineTests(const Language& language, absl::string_view code) {
  if (language.name != "rust") return absl::string_view::npos;
  static const RE2 kModule(
      R"((#\[cfg\((?:all\()?test\b.*\]\s*(?:#\[.*\]\s*)*mod \w+\s*\{|)"
      R"(#\[(?:\w+::)?test\b))",
      RE2::Latin1);
  re2::StringPiece found;
  if (!RE2::PartialMatch({code.data(), code.size()}, kModule, &found))
    return absl::string_view::npos;
  return found.data() - code.data();
}

}  // namespace reprise::scan
