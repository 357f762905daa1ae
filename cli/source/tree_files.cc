#include "cli/source/tree_files.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace reprise {

absl::StatusOr<TreeFiles> TreeFiles::Of(const ObjectStore& store,
                                        const Oid& tree) {
  ASSIGN_OR_RETURN(std::vector<TreeEntry> entries, store.ListFiles(tree));
  TreeFiles files(store);
  for (TreeEntry& entry : entries) {
    std::string name = entry.name;
    files.files_.emplace_hint(files.files_.end(), std::move(name),
                              std::move(entry));
  }
  return files;
}

bool TreeFiles::HasFolder(const std::string& folder) const {
  return folder.empty() || !Under(folder).empty();
}

std::string TreeFiles::Read(const std::string& file) const {
  return Has(file) ? store_->Read(files_.at(file).oid).value_or("") : "";
}

std::string JoinPath(absl::string_view folder, absl::string_view name) {
  return absl::StrCat(folder, folder.empty() || name.empty() ? "" : "/", name);
}

}  // namespace reprise
