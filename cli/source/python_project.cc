#include "cli/source/python_project.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/digest.h"
#include "common/base/selector.h"
#include "common/base/text.h"
#include "common/config/toml.h"

namespace reprise {
namespace {

// They travel in one environment variable.
constexpr size_t kMaxRoots = 500;

using Words = std::vector<std::string>;

// One folder with packaging files, or none.
class Project {
 public:
  Project(const TreeFiles& tree, std::string folder)
      : tree_(tree),
        folder_(std::move(folder)),
        toml_(ParseToml(Read("pyproject.toml")).value_or(Toml())) {}

  bool Has(const std::string& name) const {
    return tree_.Has(JoinPath(folder_, name));
  }

  Words Values(const std::string& key) const {
    return toml_.contains(key) ? toml_.at(key).values : Words();
  }

  std::string Name() const {
    for (const char* key : {"project.name", "tool.poetry.name"}) {
      if (!Values(key).empty()) return Values(key).front();
    }
    std::string name;
    if (!RE2::PartialMatch(Read("setup.cfg"), R"((?m)^name\s*=\s*([\w.-]+))",
                           &name)) {
      RE2::PartialMatch(Read("setup.py"),
                        R"((?s)setup\(.*?\bname\s*=\s*["']([\w.-]+))", &name);
    }
    return name;
  }

  // Where its packages are, if not in the folder itself.
  std::set<std::string> SourceFolders() const {
    Words names = Values("tool.setuptools.packages.find.where");
    for (const char* key :
         {"tool.setuptools.package-dir.", "tool.maturin.python-source"}) {
      std::ranges::copy(Values(key), std::back_inserter(names));
    }
    names.emplace_back("src");
    if (std::string name;
        RE2::PartialMatch(
            Read("setup.py"),
            R"(package_dir\s*=\s*\{\s*["']{2}\s*:\s*["']([\w./-]+))", &name) ||
        RE2::PartialMatch(Read("setup.cfg"),
                          R"(package_dir\s*=\s*=\s*([\w./-]+))", &name)) {
      names.push_back(name);
    }
    if (!Name().empty() || Has("setup.py"))
      names.insert(names.end(), {"lib", "python"});
    std::set<std::string> folders;
    for (const std::string& name : names) {
      const std::string folder = JoinPath(
          folder_, absl::StripSuffix(absl::StripPrefix(name, "./"), "/"));
      if (!tree_.Has(JoinPath(folder, "__init__.py")) &&
          std::ranges::any_of(tree_.Under(folder), [](const auto& file) {
            return absl::EndsWith(file.first, ".py");
          })) {
        folders.insert(folder);
      }
    }
    return folders;
  }

  // The extras or groups under `table` that tests need.
  Words TestSets(const std::string& table) const {
    Words found;
    for (const char* name : {"test", "tests", "testing", "dev"}) {
      if (toml_.contains(table + name) &&
          (found.empty() || name != std::string("dev"))) {
        found.emplace_back(name);
      }
    }
    return found;
  }

  // Those for running and testing; if none is named so, all.
  Words RequirementFiles() const {
    static const RE2 kAny(
        R"([\w.-]*requirements[\w.-]*\.txt|requirements/[\w.-]+\.txt)");
    Words all;
    Words fitting;
    for (const auto& [path, entry] : tree_.Under(folder_)) {
      const std::string name =
          path.substr(folder_.empty() ? 0 : folder_.size() + 1);
      if (!RE2::FullMatch(name, kAny)) continue;
      all.push_back(name);
      if (RE2::PartialMatch(name, R"(^requirements\.txt$|test|dev|base)"))
        fitting.push_back(name);
    }
    return fitting.empty() ? all : fitting;
  }

 private:
  std::string Read(const std::string& name) const {
    return tree_.Read(JoinPath(folder_, name));
  }

  const TreeFiles& tree_;
  std::string folder_;
  Toml toml_;
};

constexpr const char* kExtras = "project.optional-dependencies.";
constexpr const char* kGroups = "dependency-groups.";

Words UvSteps(const Project& project) {
  Words sync = {"uv", "sync", "--frozen", "--inexact"};
  for (const std::string& name : project.TestSets(kExtras))
    sync.push_back("--extra=" + name);
  for (const std::string& name : project.TestSets(kGroups))
    sync.push_back("--group=" + name);
  return {"{ command -v uv || pip install uv; }", ShellLine(sync)};
}

// The requirements under `key`, with those of the groups and the project's own
// extras that they name.
void AddRequirements(const Project& project, const std::string& key,
                     std::set<std::string>& seen, Words& wanted) {
  if (!seen.insert(key).second) return;
  for (const std::string& group : project.Values(key + ".include-group")) {
    AddRequirements(project, kGroups + group, seen, wanted);
  }
  for (const std::string& requirement : project.Values(key)) {
    std::string name;
    std::string extras;
    if (!RE2::PartialMatch(requirement, R"(^([\w.-]+)\s*\[(.*?)\])", &name,
                           &extras) ||
        !absl::EqualsIgnoreCase(name, project.Name())) {
      wanted.push_back(requirement);
      continue;
    }
    for (const absl::string_view extra :
         absl::StrSplit(extras, absl::ByAnyChar(", "))) {
      AddRequirements(project, absl::StrCat(kExtras, extra), seen, wanted);
    }
  }
}

Words PipSteps(const Project& project) {
  std::set<std::string> seen;
  Words wanted = project.Values("project.dependencies");
  for (const std::string table : {kExtras, kGroups}) {
    for (const std::string& name : project.TestSets(table)) {
      AddRequirements(project, table + name, seen, wanted);
    }
  }
  const Words files = project.RequirementFiles();
  for (const std::string& file : files)
    wanted.insert(wanted.end(), {"-r", file});
  // Only its build backend knows the dependencies of such a project.
  const bool opaque = !project.Name().empty() && files.empty() &&
                      (project.Values("project.name").empty() ||
                       std::ranges::contains(project.Values("project.dynamic"),
                                             "dependencies"));
  if (opaque) wanted.insert(wanted.end(), {"-e", ".[test,tests,testing]"});
  Words steps;
  if (!wanted.empty()) steps.push_back("pip install " + ShellLine(wanted));
  // For its metadata and entry points. Its code comes from each arm's tree.
  if (!project.Name().empty() && !opaque) {
    steps.emplace_back("{ pip install --no-deps --retries=1 -e . || true; }");
  }
  return steps;
}

bool DefinesDependencies(const std::string& path) {
  static const RE2 kPattern(
      R"((^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|pylock.*\.toml|environment\.ya?ml|)"
      R"(package(-lock)?\.json|pnpm-lock\.yaml|go\.(mod|sum)|Cargo\.toml)$|)"
      R"(\.(lock|whl)$|(requirements|constraints).*\.(txt|in)$)");
  return RE2::PartialMatch(path, kPattern);
}

// The paths in the tree that a text in `folder` seems to mention.
Words Mentioned(const TreeFiles& tree, const std::string& text,
                const std::string& folder) {
  Words found;
  for (const absl::string_view word : absl::StrSplit(
           text, absl::ByAnyChar(" \t\r\n;&|<>='\"()[]"), absl::SkipEmpty())) {
    for (const std::string& from : {folder, std::string()}) {
      const std::string path(absl::StripSuffix(
          (Path(from) / std::string(word)).lexically_normal().string(), "/"));
      const bool named_as_path =
          absl::StrContains(word, '/') && !IsWithin(folder, path);
      if (tree.Has(path) || (named_as_path && tree.HasFolder(path)))
        found.push_back(path);
    }
  }
  return found;
}

}  // namespace

std::vector<pb::ImportRoot> FindImportRoots(
    const TreeFiles& tree, const std::set<std::string>& focus) {
  std::set<std::string> near = {""};
  for (absl::string_view folder : focus) {
    for (; !folder.empty(); folder = FolderOf(folder)) near.emplace(folder);
  }
  std::set<std::string> packaged;
  for (const auto& [path, entry] : tree.all()) {
    const std::string name = path.substr(path.rfind('/') + 1);
    if (name == "pyproject.toml" || name == "setup.py" || name == "setup.cfg") {
      packaged.emplace(FolderOf(path));
    }
  }
  // The innermost first, and those in focus before the rest.
  Words folders(near.rbegin(), near.rend());
  std::ranges::set_difference(packaged, near, std::back_inserter(folders));
  std::vector<pb::ImportRoot> roots;
  for (const std::string& folder : folders) {
    const Project project(tree, folder);
    const std::string name = project.Name();
    if ((name.empty() && !near.contains(folder)) || roots.size() >= kMaxRoots)
      continue;
    std::set<std::string> sources = project.SourceFolders();
    // A `src` inside a folder of tests is more likely data than a project.
    const bool is_project = folder.empty() || packaged.contains(folder) ||
                            tree.HasFolder(JoinPath(folder, "tests"));
    if (!is_project) continue;
    if (!sources.contains(JoinPath(folder, "src"))) sources.insert(folder);
    for (const std::string& source : sources) {
      pb::ImportRoot& root = roots.emplace_back();
      root.set_path(source);
      root.set_distribution(name);
      root.set_if_installed(source == folder || !near.contains(folder));
    }
  }
  return roots;
}

std::string DefaultSetup(const TreeFiles& tree, const std::string& directory,
                         bool needs_pytest) {
  Words steps;
  std::string folder = directory;
  for (;; folder = std::string(FolderOf(folder))) {
    const Project project(tree, folder);
    steps = project.Has("uv.lock") ? UvSteps(project) : PipSteps(project);
    if (!steps.empty() || folder.empty()) break;
  }
  if (steps.empty()) return "";
  if (!folder.empty())
    steps.insert(steps.begin(), "cd " + ShellLine({{"./" + folder}}));
  if (needs_pytest)
    steps.emplace_back("{ python -m pytest --version || pip install pytest; }");
  return absl::StrJoin(steps, " && ");
}

std::string SetupInputs(const TreeFiles& tree, const std::string& shell,
                        const std::vector<std::string>& named) {
  // A folder that the line only changes into is no input.
  std::string line = shell;
  RE2::GlobalReplace(&line, R"(\bcd\s+('[^']*'|\S+))", "");
  Words pending = Mentioned(tree, line, "");
  pending.append_range(named);
  for (const auto& [path, entry] : tree.all()) {
    if (DefinesDependencies(path)) pending.push_back(path);
  }
  std::map<std::string, Oid> inputs;
  while (!pending.empty()) {
    const std::string path = std::move(pending.back());
    pending.pop_back();
    for (const auto& [file, entry] : tree.Under(path)) inputs[file] = entry.oid;
    if (!tree.Has(path) ||
        !inputs.emplace(path, tree.all().at(path).oid).second)
      continue;
    if (absl::EndsWith(path, ".txt") || absl::EndsWith(path, ".sh")) {
      std::ranges::copy(
          Mentioned(tree, tree.Read(path), std::string(FolderOf(path))),
          std::back_inserter(pending));
    }
  }
  return KeyOf({absl::StrJoin(inputs, "\n", absl::PairFormatter(" "))});
}

}  // namespace reprise
