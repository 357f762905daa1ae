#include "cli/source/suite_project.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/selector.h"
#include "common/base/text.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

// More would not fit on a command line.
constexpr size_t kMostPackages = 500;

struct Installer {
  const char* lock_file;
  const char* shell;
};
constexpr Installer kInstallers[] = {
    {"package-lock.json", "npm ci"},
    {"npm-shrinkwrap.json", "npm ci"},
    {"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
    {"yarn.lock", "yarn install --frozen-lockfile"}};

bool Reaches(const std::string& selector, const pb::Suite& suite) {
  const absl::string_view path = FileOf(selector);
  if (absl::EndsWith(path, ".py") && suite.runner() != "junit" &&
      suite.runner() != "pytest") {
    return false;
  }
  return path == "." || IsWithin(suite.directory(), path) ||
         IsWithin(path, suite.directory());
}

// Go's patterns from the suite's folder. None: all packages.
std::vector<std::string> GoPackages(const pb::SweepSpec& spec,
                                    const pb::Suite& suite) {
  std::set<std::string> packages;
  for (const std::string& selector : spec.selectors()) {
    if (!Reaches(selector, suite)) continue;
    const std::string path(FileOf(selector));
    const bool is_file = absl::EndsWith(path, ".go");
    const bool is_one = is_file || path != selector;
    if (path.empty() ||
        (!is_one && (path == "." || IsWithin(suite.directory(), path)))) {
      return {};
    }
    const Path folder =
        Path("/") / std::string(is_file ? FolderOf(path) : path);
    packages.insert(
        folder.lexically_relative(Path("/") / suite.directory()).string() +
        (is_one ? "" : "/..."));
  }
  if (packages.size() > kMostPackages) return {};
  return {packages.begin(), packages.end()};
}

}  // namespace

void NarrowSuites(pb::SweepSpec& spec) {
  auto& suites = *spec.mutable_execution()->mutable_suites();
  const auto is_unreached = [&](const pb::Suite& suite) {
    return std::ranges::none_of(spec.selectors(), [&](const std::string& it) {
      return Reaches(it, suite);
    });
  };
  if (std::ranges::all_of(suites, is_unreached)) return;
  suites.erase(std::remove_if(suites.begin(), suites.end(), is_unreached),
               suites.end());
  for (pb::Suite& suite : suites) {
    if (suite.runner() == "go")
      SetSuiteWords(suite, "scope", GoPackages(spec, suite));
  }
}

std::vector<std::string> DependencyFolders(const TreeFiles& tree,
                                           const Path& root,
                                           const pb::Execution& execution) {
  const bool any =
      execution.runner() == "command" || UsesRunner(execution, "junit");
  std::map<absl::string_view, const char*> by_manifest;
  if (any || UsesRunner(execution, "jest") || UsesRunner(execution, "vitest"))
    by_manifest["package.json"] = "node_modules";
  if (any || UsesRunner(execution, "go")) by_manifest["go.mod"] = "vendor";
  if (any || UsesRunner(execution, "cargo"))
    by_manifest["Cargo.toml"] = "vendor";
  if (any) by_manifest["composer.json"] = by_manifest["Gemfile"] = "vendor";
  std::vector<std::string> folders;
  if (by_manifest.empty()) return folders;
  for (const auto& [path, entry] : tree.all()) {
    const auto kind =
        by_manifest.find(absl::string_view(path).substr(path.rfind('/') + 1));
    if (kind == by_manifest.end()) continue;
    std::string folder = JoinPath(FolderOf(path), kind->second);
    if (IsFolder(root / folder) && !tree.HasFolder(folder))
      folders.push_back(std::move(folder));
  }
  return folders;
}

std::string ChangedLockFile(const TreeFiles& one, const TreeFiles& other,
                            const pb::Execution& execution) {
  for (const std::string& folder : execution.dependency_folders()) {
    for (const Installer& installer : kInstallers) {
      std::string file = JoinPath(FolderOf(folder), installer.lock_file);
      if (one.Has(file) && other.Has(file) &&
          one.all().at(file) != other.all().at(file)) {
        return file;
      }
    }
  }
  return "";
}

std::string NodeSetup(const TreeFiles& tree, const pb::Execution& execution) {
  std::set<std::string> steps;
  const auto add = [&](absl::string_view folder, const char* shell) {
    steps.insert(absl::StrCat("(cd ", ShellLine({{absl::StrCat("./", folder)}}),
                              " && ", shell, ")"));
  };
  for (const pb::Suite& suite : execution.suites()) {
    if ((suite.runner() != "jest" && suite.runner() != "vitest") ||
        !tree.Has(JoinPath(suite.directory(), "package.json"))) {
      continue;
    }
    // The lock file of a workspace lies above its packages.
    for (absl::string_view folder = suite.directory();;
         folder = FolderOf(folder)) {
      const auto* installer =
          std::ranges::find_if(kInstallers, [&](const Installer& it) {
            return tree.Has(JoinPath(folder, it.lock_file));
          });
      if (installer != std::end(kInstallers)) {
        add(folder, installer->shell);
        break;
      }
      if (!folder.empty()) continue;
      add(suite.directory(), "npm install");
      break;
    }
  }
  return absl::StrJoin(steps, " && ");
}

}  // namespace reprise
