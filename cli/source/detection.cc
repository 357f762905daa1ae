#include "cli/source/detection.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "common/base/selector.h"
#include "common/base/status.h"

namespace reprise {
namespace {

struct Kind {
  const char* runner;
  std::vector<const char*> manifests;
  // A pattern for its test files.
  const char* tests;
};

const std::vector<Kind>& Kinds() {
  constexpr const char* kScripts =
      R"((\.(test|spec)|(^|/)(__tests__/.*|tests?/.*|test|spec))\.[cm]?[jt]sx?$)";
  static const std::vector<Kind> kKinds = {
      {"pytest", {}, R"((^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$)"},
      {"cargo", {"Cargo.toml"}, R"(\.rs$)"},
      {"go", {"go.mod", "go.work"}, R"(_test\.go$)"},
      {"gtest", {"CMakeLists.txt"}, R"((?i)test.*\.(cc|cpp|cxx)$)"},
      {"jest", {"package.json"}, kScripts},
      {"vitest", {"package.json"}, kScripts}};
  return kKinds;
}

// From the innermost to the root.
std::vector<std::string> FoldersAbove(absl::string_view path) {
  std::vector<std::string> folders = {std::string(path)};
  while (!path.empty()) folders.emplace_back(path = FolderOf(path));
  return folders;
}

bool IsPlainPython(const Path& root, const std::string& start) {
  if (absl::EndsWith(start, ".py")) return true;
  bool python = false;
  for (const std::string& folder : FoldersAbove(start)) {
    const auto has = [&](const char* name) {
      return Exists(root / folder / name);
    };
    for (const Kind& kind : Kinds()) {
      if (std::ranges::any_of(kind.manifests, has)) return false;
    }
    python |= std::ranges::any_of(
        std::array{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini",
                   "tox.ini", "conftest.py"},
        has);
  }
  return python;
}

class Detector {
 public:
  Detector(Path root, std::vector<std::string> files, bool named)
      : root_(std::move(root)), files_(std::move(files)), named_(named) {}

  // The folders of the suites that hold the kind's tests under `start`.
  std::set<std::string> Folders(const Kind& kind, const std::string& start) {
    static const RE2 kForeign(
        R"((?i)(^|/)(node_modules|vendor|third_?party|extern(al)?|_deps|testdata|googletest|gtest)/)",
        RE2::Latin1);
    const RE2 is_test(kind.tests, RE2::Latin1);
    std::set<std::string> folders;
    std::set<absl::string_view> seen;
    for (const std::string& file : files_) {
      if (!IsWithin(file, start) || seen.contains(FolderOf(file)) ||
          !RE2::PartialMatch(file, is_test) ||
          RE2::PartialMatch(file.substr(start.size()), kForeign)) {
        continue;
      }
      if (kind.manifests.empty()) return {""};
      const std::optional<std::string> owner = Owner(kind, file, start);
      if (owner && !folders.contains(*owner) && !ShowsTests(kind, file))
        continue;
      seen.insert(FolderOf(file));
      if (owner) folders.insert(*owner);
    }
    return folders;
  }

 private:
  // The project that `start` lies in, or else the outermost below it. Of
  // CMake's lists only the outermost can be built. A package that starts the
  // runner itself has settings of its own, which one above it would miss.
  std::optional<std::string> Owner(const Kind& kind, const std::string& file,
                                   const std::string& start) {
    std::optional<std::string> owner;
    for (const std::string& folder : FoldersAbove(FolderOf(file))) {
      if (!IsProject(kind, folder) ||
          (owner && ScriptRunner(*owner) == kind.runner &&
           ScriptRunner(folder) != kind.runner)) {
        continue;
      }
      owner = folder;
      if (IsWithin(start, folder) && kind.runner != std::string("gtest")) break;
    }
    return owner;
  }

  bool IsProject(const Kind& kind, const std::string& folder) {
    const std::string runner = kind.runner;
    const auto [known, is_new] = projects_.try_emplace({runner, folder});
    if (!is_new) return known->second;
    known->second = std::ranges::any_of(kind.manifests, [&](const char* name) {
      return Exists(root_ / folder / name);
    });
    if (!known->second || (runner != "jest" && runner != "vitest"))
      return known->second;
    // Where a package has both, its `test` script decides.
    const std::string& script = ScriptRunner(folder);
    known->second = script == runner ||
                    ((named_ || script.empty()) &&
                     absl::StrContains(Package(folder), "\"" + runner + "\""));
    return known->second;
  }

  std::string Package(const std::string& folder) const {
    return ReadFile(root_ / folder / "package.json").value_or("");
  }

  // The runner that a package's `test` script starts, if any.
  const std::string& ScriptRunner(const std::string& folder) {
    static const RE2 kScript(
        R"re("test"\s*:\s*"(?:[^"\\]|\\.)*\b(jest|vitest)\b)re", RE2::Latin1);
    const auto [known, is_new] = scripts_.try_emplace(folder);
    if (is_new) RE2::PartialMatch(Package(folder), kScript, &known->second);
    return known->second;
  }

  // The name of a Rust or C++ file does not tell.
  bool ShowsTests(const Kind& kind, const std::string& file) const {
    static const RE2 kRust(R"(#\[(cfg\(test\)|(\w+::)*\w*test\b))",
                           RE2::Latin1);
    static const RE2 kGoogle(R"(gtest|gmock|\bTEST(_[FP])?\()", RE2::Latin1);
    const std::string runner = kind.runner;
    return named_ || (runner != "cargo" && runner != "gtest") ||
           RE2::PartialMatch(ReadFile(root_ / file).value_or(""),
                             runner == "cargo" ? kRust : kGoogle);
  }

  Path root_;
  std::vector<std::string> files_;
  bool named_;
  std::map<std::pair<std::string, std::string>, bool> projects_;
  std::map<std::string, std::string> scripts_;
};

}  // namespace

absl::StatusOr<std::vector<pb::Suite>> DetectSuites(
    const UserRepository& repository, const std::vector<std::string>& starts,
    const std::string& runner) {
  std::set<std::pair<std::string, std::string>> found;
  std::optional<Detector> detector;
  for (const std::string& start : starts) {
    if (runner.empty() && IsPlainPython(repository.root(), start)) {
      found.emplace("pytest", "");
      continue;
    }
    if (!detector) {
      ASSIGN_OR_RETURN(std::vector<std::string> files,
                       repository.GitList({"ls-files", "-z", "--cached",
                                           "--others", "--exclude-standard"}));
      detector.emplace(repository.root(), std::move(files), !runner.empty());
    }
    for (const Kind& kind : Kinds()) {
      if (!runner.empty() && runner != kind.runner) continue;
      for (const std::string& folder : detector->Folders(kind, start))
        found.emplace(kind.runner, folder);
    }
  }
  std::vector<pb::Suite> suites;
  for (const auto& [name, folder] : found) {
    suites.emplace_back().set_runner(name);
    suites.back().set_directory(folder);
  }
  return suites;
}

}  // namespace reprise
