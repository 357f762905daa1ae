#include "cli/source/ignored.h"

#include <re2/re2.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/git/transfer.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

bool IsVersionFile(const std::string& path) {
  static const RE2 kPattern(
      R"((^|/)(_?version|__version__|_scm_version)\.py$)");
  return RE2::PartialMatch(path, kPattern);
}

bool IsCompiled(const std::string& path) { return absl::EndsWith(path, ".so"); }

bool IsDerived(const std::string& path) {
  return IsCompiled(path) || absl::EndsWith(path, "_pb2.py") ||
         absl::EndsWith(path, "_pb2_grpc.py");
}

bool IsSourceOf(const std::string& derived, const std::string& file) {
  static const RE2 kNative(
      R"((?i)\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|inc|pyx|pxd|pxi|rs|f|f90|pyf|s|zig|i|go|mk)(\.in|\.tp)?$|)"
      R"((^|/)(Cargo\.(lock|toml)|CMakeLists\.txt|Makefile|meson\.build|setup\.py)$)");
  if (!IsCompiled(derived)) return absl::EndsWith(file, ".proto");
  // Cython and mypyc compile a module that stands beside its extension.
  const size_t dot = derived.find('.', FolderOf(derived).size() + 1);
  return file == derived.substr(0, dot) + ".py" ||
         RE2::PartialMatch(file, kNative);
}

// The files at or under `path`, relative to `root`.
void Walk(const Path& root, const std::string& path,
          std::vector<std::string>& files) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(root / path, ignored);
  if (fs::is_regular_file(status) || fs::is_symlink(status))
    files.push_back(path);
  if (!fs::is_directory(status)) return;
  for (const std::string& name : ListFolder(root / path)) {
    if (name != "__pycache__" && name != ".git")
      Walk(root, JoinPath(path, name), files);
  }
}

// Ignored files beside tracked ones, and those in ignored folders that are
// packages or lie in one.
absl::Status ListIgnored(const UserRepository& git, const Path& root,
                         std::vector<std::string>& files) {
  ASSIGN_OR_RETURN(const std::vector<std::string> paths,
                   git.GitList({"ls-files", "-z", "--others", "--ignored",
                                "--exclude-standard", "--directory"}));
  for (const std::string& listed : paths) {
    const Path path = git.root() / std::string(absl::StripSuffix(listed, "/"));
    const bool in_package =
        (Exists(path / "__init__.py") ||
         (path.parent_path() != git.root() &&
          Exists(path.parent_path() / "__init__.py"))) &&
        !Exists(path / "pyvenv.cfg") && path.filename() != "node_modules" &&
        path.filename().string().find_first_of(".-") == std::string::npos;
    if (path.filename() != "__pycache__" &&
        (!absl::EndsWith(listed, "/") || path.extension() == ".egg-info" ||
         in_package)) {
      Walk(root, path.lexically_relative(root), files);
    }
  }
  return absl::OkStatus();
}

absl::Status NeedsBuild(const std::string& file, const std::string& arm,
                        const std::string& cause) {
  return Problem(absl::StrCat("cannot use ", file, " for ", arm), cause,
                 "say how to build each tree, with `build` in reprise.toml or, "
                 "for example, "
                 "--build 'pip install -e .'");
}

}  // namespace

absl::StatusOr<IgnoredFiles> FindIgnoredFiles(const UserRepository& repository,
                                              const std::set<Path>& submodules,
                                              const IgnoredRules& rules) {
  const Path& root = repository.root();
  std::vector<std::string> candidates;
  if (rules.python || rules.cargo)
    RETURN_IF_ERROR(ListIgnored(repository, root, candidates));
  for (const Path& folder : submodules) {
    ASSIGN_OR_RETURN(
        const UserRepository inner,
        UserRepository::Find(folder, WithoutGitLocation(CurrentEnvironment())));
    RETURN_IF_ERROR(ListIgnored(inner, root, candidates));
  }
  IgnoredFiles found;
  for (const std::string& path : candidates) {
    if (rules.cargo && !rules.remote && Path(path).filename() == "Cargo.lock")
      found.along.insert(path);
    if (!rules.python || (IsDerived(path) && rules.builds)) continue;
    if (IsDerived(path)) found.derived.insert(path);
    const bool importable = absl::EndsWith(path, ".py") || IsCompiled(path) ||
                            absl::StrContains(path, ".egg-info/");
    if (rules.remote ? IsVersionFile(path) : importable)
      found.along.insert(path);
  }
  for (const std::string& path : rules.named) {
    std::vector<std::string> files;
    Walk(root, path, files);
    found.along.insert_range(files);
  }
  return found;
}

absl::Status CheckDerivedFiles(const IgnoredFiles& ignored, const Path& root,
                               const TreeFiles& work_tree, const TreeFiles& arm,
                               const std::string& arm_name) {
  std::set<std::string> differing;
  for (const auto& [one, other] :
       {std::pair(&work_tree, &arm), std::pair(&arm, &work_tree)}) {
    for (const auto& [path, entry] : one->all()) {
      if (!other->Has(path) || other->all().at(path).oid != entry.oid)
        differing.insert(path);
    }
  }
  for (const std::string& file : ignored.derived) {
    if (!ignored.along.contains(file)) {
      return NeedsBuild(file, arm_name,
                        "it was built on this machine, and stays here");
    }
    for (const std::string& path : differing) {
      if (!IsSourceOf(file, path)) continue;
      return NeedsBuild(
          file, arm_name,
          "it was built in the work tree, whose " + path + " differs");
    }
    std::error_code error;
    const fs::file_time_type built = fs::last_write_time(root / file, error);
    for (const auto& [path, entry] : work_tree.all()) {
      if (IsSourceOf(file, path) &&
          fs::last_write_time(root / path, error) > built) {
        return NeedsBuild(file, arm_name,
                          path + " has changed since it was built");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace reprise
