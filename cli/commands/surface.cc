#include "review/surface/surface.h"

#include <algorithm>
#include <set>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/review/budget.h"
#include "common/base/exit_status.h"
#include "review/budget/budget_text.h"
#include "review/surface/snapshot.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// A folder stands for its public modules, but for those that are `ignored`,
// such as a build's copies. All paths are relative to `root`.
absl::StatusOr<std::vector<std::string>> FilesOf(
    const std::vector<std::string>& operands, const Path& root,
    const std::set<std::string>& ignored, bool may_be_gone) {
  std::vector<std::string> files;
  std::error_code error;
  for (const std::string& operand : operands) {
    const Path path = fs::weakly_canonical(fs::absolute(operand), error);
    if (!IsFolder(path)) {
      if (!Exists(path) && !may_be_gone)
        return Problem("cannot read " + operand, "there is no such file",
                       "name a Python file, or a folder of them");
      files.push_back(path.lexically_relative(root));
      continue;
    }
    const size_t before = files.size();
    for (fs::recursive_directory_iterator it(path, error), end;
         !error && it != end; it.increment(error)) {
      const std::string name = it->path().filename();
      const std::string file = it->path().lexically_relative(root);
      if (name.front() == '.' || name == "node_modules" ||
          ignored.contains(file + "/") || Exists(it->path() / "pyvenv.cfg"))
        it.disable_recursion_pending();
      if (IsPublicModule(it->path().lexically_relative(path).string()) &&
          !ignored.contains(file))
        files.push_back(file);
    }
    if (error) return Problem("cannot read " + operand, error.message(), "");
    if (files.size() == before && !may_be_gone)
      return Problem(operand + " holds no public Python module", "",
                     "name a file to see a private module's or a test's names");
    std::sort(files.begin() + static_cast<ptrdiff_t>(before), files.end());
  }
  return files;
}

absl::StatusOr<int> Surface(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const std::vector<std::string>& operands = invocation.operands;
  const bool compares = settings.Has("against");
  if (compares ? settings.Has("save") : operands.empty()) {
    return Problem(compares ? "cannot both save a snapshot and compare with one"
                            : "surface needs a Python file or a folder",
                   "", "see reprise surface --help");
  }
  // It works outside a repository too.
  const Path here = fs::current_path();
  Path root = here;
  std::set<std::string> ignored;
  if (UserRepository::Find(here, CurrentEnvironment()).ok()) {
    ASSIGN_OR_RETURN(const auto repository, invocation.OpenRepository());
    root = repository.root();
    if (std::ranges::any_of(operands, IsFolder)) {
      ASSIGN_OR_RETURN(
          const auto paths,
          repository.GitList({"ls-files", "-z", "--others", "--ignored",
                              "--exclude-standard", "--directory"}));
      ignored.insert_range(paths);
    }
  }
  ASSIGN_OR_RETURN(const auto files,
                   FilesOf(operands, root, ignored, compares));
  const bool one_file = operands.size() == 1 && !IsFolder(operands.front());
  ASSIGN_OR_RETURN(const Path python, ParserPython(settings, root, here));
  PythonParser parser(python, root);
  Modules modules(
      {[&](const std::string& file) {
         return Exists(root / file) && !IsFolder(root / file);
       },
       [&](const std::string& file) { return ReadFile(root / file); }},
      parser);
  ASSIGN_OR_RETURN(const bool json, WantsJson(settings));

  if (compares) {
    const std::string title = settings.Text("against");
    ASSIGN_OR_RETURN(const std::string text, ReadUserFile(title));
    ASSIGN_OR_RETURN(const auto snapshot,
                     ParseSnapshot(title, text, one_file ? files.front() : ""));
    ASSIGN_OR_RETURN(const pb::SurfaceReport report,
                     CompareSurface(modules, files, snapshot));
    RETURN_IF_ERROR(Print(json ? ToJson(report) : Render(report)).status());
    return report.removed_symbols().empty() ? kExitClean : kExitBlocked;
  }
  ASSIGN_OR_RETURN(const pb::SurfaceReport report,
                   ListSurface(modules, files, settings.Has("save")));
  if (settings.Has("save")) {
    RETURN_IF_ERROR(
        ReplaceFile(settings.Text("save"), SnapshotText(report, true), 0644));
  }
  return Print(json ? ToJson(report) : SnapshotText(report, !one_file));
}

}  // namespace

Verb SurfaceVerb() {
  return {
      .name = "surface",
      .summary =
          "List the public names of Python modules, without running them",
      .examples =
          "  reprise surface shop/price.py             one name a line\n"
          "  reprise surface shop --save shop.surface  freeze a package's "
          "names\n"
          "  reprise surface --against shop.surface    block if one is gone",
      .settings = {{"save", Setting::kValue, "FILE", "Write a snapshot"},
                   {"against", Setting::kValue, "FILE",
                    "Compare with a snapshot; a name that is gone blocks"},
                   kParserPython,
                   kFormat},
      .operand = "PATH",
      .operand_help = "Python files, or folders of them",
      .many_operands = true,
      .run = Surface};
}

}  // namespace reprise
