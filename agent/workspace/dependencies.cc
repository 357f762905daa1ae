#include "agent/workspace/dependencies.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace reprise {
namespace {

constexpr const char* kModules = "node_modules";

// The packages in some node_modules folders of one checkout.
class Packages {
 public:
  explicit Packages(const Path& origin) {
    std::error_code ignored;
    origin_ = canonical(origin, ignored);
  }

  // Tools write their caches into its other hidden entries.
  void AddFolder(const Path& folder) {
    for (const std::string& name : ListFolder(origin_ / folder)) {
      if (name == ".bin" || name.front() == '@') {
        for (const std::string& inner : ListFolder(origin_ / folder / name))
          Add(folder / name / inner, absl::StrCat(name, "/", inner));
      } else if (name.front() != '.' || name == ".prisma") {
        Add(folder / name, name);
      }
    }
  }

  // Node looks for a package's imports from its real path, so one that imports
  // the project's own code would find the origin's.
  bool AnyImportsTheProject() const {
    return !own_.empty() &&
           std::ranges::any_of(installed_, [&](const Path& package) {
             const std::string manifest =
                 ReadFile(package / "package.json").value_or("");
             return std::ranges::any_of(own_, [&](const std::string& name) {
               return absl::StrContains(manifest, "\"" + name + "\":");
             });
           });
  }

  const std::map<std::string, std::string>& links() const { return links_; }

 private:
  void Add(const Path& place, const std::string& name) {
    std::error_code ignored;
    const Path path = origin_ / place;
    const Path real =
        weakly_canonical(is_symlink(path, ignored)
                             ? path.parent_path() / read_symlink(path, ignored)
                             : path,
                         ignored);
    const Path inside = real.lexically_relative(origin_);
    if (IsWithin(real.string(), origin_.string()) &&
        !std::ranges::contains(inside, kModules)) {
      links_[place] = inside.lexically_relative(place.parent_path());
      own_.insert(name);
    } else {
      links_[place] = path;
      installed_.push_back(path);
    }
  }

  Path origin_;
  std::map<std::string, std::string> links_;
  std::set<std::string> own_;  // The names of workspace packages.
  std::vector<Path> installed_;
};

}  // namespace

absl::Status Dependencies::Add(const Path& origin,
                               const std::vector<std::string>& folders,
                               bool copy_others) {
  Packages packages(origin);
  std::map<std::string, Path> modules;
  for (const Path folder : folders) {
    if (!Exists(origin / folder)) continue;
    ASSIGN_OR_RETURN(const auto tracked,
                     context_.store.Find(tree_, folder.string()));
    ASSIGN_OR_RETURN(const auto parent,
                     context_.store.Find(tree_, folder.parent_path().string()));
    if (tracked || !parent || parent->mode != TreeEntry::kTree ||
        !added_.insert(folder).second) {
      continue;
    }
    if (folder.filename() == kModules) {
      packages.AddFolder(folder);
      modules[folder] = origin / folder / "";
    } else if (copy_others) {
      copies_[folder] = origin / folder / "";
    } else {
      links_[folder] = origin / folder;
    }
  }
  if (packages.AnyImportsTheProject()) {
    copies_.merge(modules);
  } else {
    links_.insert_range(packages.links());
  }
  return absl::OkStatus();
}

absl::Status Dependencies::AddFromSetup(const Path& setup) {
  std::vector<std::string> folders = {".venv", kModules, "vendor", "venv"};
  if (Exists(setup / kModules) || context_.execution.runner() != "pytest") {
    ASSIGN_OR_RETURN(const auto files, context_.store.ListFiles(tree_));
    for (const TreeEntry& file : files) {
      if (absl::EndsWith(file.name, "/package.json"))
        folders.push_back(Path(file.name).replace_filename(kModules));
    }
  }
  return Add(setup, folders, /*copy_others=*/false);
}

// A `vendor` is copied, since Composer's finds the project by its real path.
absl::Status Dependencies::AddFromCheckout() {
  const pb::Execution& execution = context_.execution;
  if (!context_.config.local() || execution.dependency_folders().empty())
    return absl::OkStatus();
  return Add(execution.checkout(),
             {execution.dependency_folders().begin(),
              execution.dependency_folders().end()},
             /*copy_others=*/true);
}

absl::StatusOr<Oid> Dependencies::LinkedTree() {
  std::vector<TreeEntry> entries;
  for (const auto& [place, target] : links_) {
    ASSIGN_OR_RETURN(const Oid oid,
                     context_.store.Write(ObjectStore::Kind::kBlob, target));
    entries.push_back({place, TreeEntry::kLink, oid});
  }
  return context_.store.Edit(tree_, entries);
}

}  // namespace reprise
