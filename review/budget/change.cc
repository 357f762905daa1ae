#include "review/budget/change.h"

#include "common/base/files.h"
#include "common/base/status.h"

namespace reprise {

absl::StatusOr<Side> Side::Of(const ObjectStore& store, const Oid& tree,
                              std::string label) {
  ASSIGN_OR_RETURN(const std::vector<TreeEntry> entries, store.ListFiles(tree));
  Side side;
  side.store_ = &store;
  side.label_ = std::move(label);
  for (const TreeEntry& entry : entries) {
    if (entry.mode == TreeEntry::kFile || entry.mode == TreeEntry::kExecutable)
      side.files_.emplace(entry.name, entry.oid);
  }
  for (const TreeEntry& link : entries) {
    if (link.mode != TreeEntry::kLink) continue;
    ASSIGN_OR_RETURN(const std::string target, store.Read(link.oid));
    const auto file = side.files_.find(
        (Path(link.name).parent_path() / target).lexically_normal());
    if (file != side.files_.end()) side.files_.emplace(link.name, file->second);
  }
  return side;
}

SourceTree Side::sources() const {
  return {[this](const std::string& file) { return Has(file); },
          [this](const std::string& file) { return Read(file); }};
}

}  // namespace reprise
