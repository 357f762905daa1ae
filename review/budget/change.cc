#include "review/budget/change.h"

#include "common/base/status.h"

namespace reprise {

absl::StatusOr<Side> Side::Of(const ObjectStore& store, const Oid& tree,
                              std::string label) {
  ASSIGN_OR_RETURN(std::vector<TreeEntry> entries, store.ListFiles(tree));
  Side side;
  side.store_ = &store;
  side.label_ = std::move(label);
  for (TreeEntry& entry : entries) {
    if (entry.mode == TreeEntry::kFile || entry.mode == TreeEntry::kExecutable)
      side.files_.emplace(std::move(entry.name), std::move(entry.oid));
  }
  return side;
}

SourceTree Side::sources() const {
  return {[this](const std::string& file) { return Has(file); },
          [this](const std::string& file) { return Read(file); }};
}

}  // namespace reprise
