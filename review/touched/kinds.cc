#include "review/touched/kinds.h"

#include <re2/re2.h>

#include "common/config/toml.h"

namespace reprise::touched {
namespace {

// Each is matched against "/" and the path.
const LazyRE2 kHousekeeping = {
    R"(/(\.(github|gitlab|circleci|vscode|idea|devcontainer|\w+_cache|hypothesis)|)"
    R"(__pycache__)/|/(\.(gitignore|mailmap|editorconfig|flake8|pylintrc|coverage|)"
    R"(git-blame-ignore-revs|DS_Store|dockerignore|clang-\w+|prettier[\w.]*)|CODEOWNERS|)"
    R"(\.?(ruff\.toml|mypy\.ini)|py\.typed|reprise\.toml|)"
    R"(\.?(gitlab-ci|pre-commit-config|readthedocs|codecov|travis|mkdocs|timing_freeze))"
    R"(\.ya?ml)$|\.pyi$)"};
const LazyRE2 kDocument = {
    R"((?i)^/(docs?|documentation)/|\.(md|markdown|rst|adoc)$|)"
    R"(^/(changes|changelog(\.d)?)/[^/]*$|/(newsfragments|releasenotes)/|)"
    R"(^/[^/]*\.(png|jpe?g|gif|svg|pdf)$|/(readme|licen[sc]e|copying|notice|authors|)"
    R"(contribut\w+|change(s|log)|history|news|notes|todo|citation)([-_]\w+)?(\.(txt|cff))?$)"};
const LazyRE2 kSettings = {
    R"(/(\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg)$)"};
const LazyRE2 kDependencies = {
    R"(/(setup\.py|Pipfile|(Pipfile|poetry|uv|pdm|pixi)\.lock|pylock[^/]*\.toml|)"
    R"(environment\.ya?ml|[^/]*(requirements|constraints)[^/]*\.(txt|in)|)"
    R"(requirements/[^/]*\.(txt|in))$)"};
const LazyRE2 kCompiled = {
    R"(\.(c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|rs|f|f90|cu|proto|cmake)$|)"
    R"(/(CMakeLists\.txt|meson\.build|Cargo\.(toml|lock))$)"};
const LazyRE2 kOtherCode = {
    R"(\.([cm]?[jt]sx?|go|java|kt|scala|rb|php|cs|swift|lua|pl|sh|bash)$)"};

// The tables and keys that say what to install.
std::string Requirements(const std::string& pyproject) {
  static const RE2 kKeys(R"(dependenc|^build-system\.|^tool\.uv\.sources)");
  std::string text;
  for (const auto& [key, entry] : ParseToml(pyproject).value_or(Toml())) {
    if (!RE2::PartialMatch(key, kKeys)) continue;
    for (const std::string& value : entry.values)
      text.append(key).append("=").append(value).append("\n");
  }
  return text;
}

}  // namespace

Kind KindOf(const std::string& path) {
  const std::string text = "/" + path;
  if (RE2::PartialMatch(text, *kHousekeeping)) return Kind::kNoCode;
  const bool in_docs = path.starts_with("docs/") || path.starts_with("doc/");
  if (RE2::PartialMatch(text, *kDocument) && !IsAmongTests(path) &&
      (!path.ends_with(".py") || (in_docs && NameOf(path) == "conf.py"))) {
    return Kind::kNoCode;
  }
  if (RE2::PartialMatch(text, *kSettings)) return Kind::kSettings;
  if (RE2::PartialMatch(text, *kDependencies) &&
      !(path.ends_with(".py") && path != "setup.py")) {
    return Kind::kDependencies;
  }
  if (path.ends_with(".py")) return Kind::kPython;
  if (RE2::PartialMatch(text, *kCompiled)) return Kind::kCompiled;
  return RE2::PartialMatch(text, *kOtherCode) ? Kind::kOtherCode : Kind::kData;
}

bool IsSource(const std::string& path) {
  static const RE2 kMore(R"(\.(py|sql|vue|svelte)$)");
  return RE2::PartialMatch(path, kMore) ||
         RE2::PartialMatch("/" + path, *kCompiled) ||
         RE2::PartialMatch(path, *kOtherCode);
}

bool IsAmongTests(absl::string_view path) {
  static const RE2 kFolder(
      R"((^|/)(tests?|testing|testdata|\w+_tests?|__(tests|snapshots|fixtures)__)/)");
  return RE2::PartialMatch({path.data(), path.size()}, kFolder) &&
         NameOf(path) != "README.md";
}

bool ChangesDependencies(const std::string& path, const Tree& base,
                         const Tree& head) {
  if (NameOf(path) == "pyproject.toml")
    return Requirements(base.Read(path)) != Requirements(head.Read(path));
  return KindOf(path) == Kind::kDependencies;
}

}  // namespace reprise::touched
