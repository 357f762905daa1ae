#pragma once

#include <map>
#include <ranges>
#include <string>

#include "absl/status/statusor.h"
#include "common/git/object_store.h"

namespace reprise {

// The files of a tree, by their whole paths. The store must outlive it.
class TreeFiles {
 public:
  static absl::StatusOr<TreeFiles> Of(const ObjectStore& store,
                                      const Oid& tree);

  const std::map<std::string, TreeEntry>& all() const { return files_; }
  bool Has(const std::string& file) const { return files_.contains(file); }
  bool HasFolder(const std::string& folder) const;
  // Empty if there is no such file.
  std::string Read(const std::string& file) const;

  // The files in `folder` and below.
  auto Under(const std::string& folder) const {
    if (folder.empty())
      return std::ranges::subrange(files_.begin(), files_.end());
    return std::ranges::subrange(
        files_.lower_bound(folder + '/'),
        files_.lower_bound(folder + static_cast<char>('/' + 1)));
  }

 private:
  explicit TreeFiles(const ObjectStore& store) : store_(&store) {}

  const ObjectStore* store_;
  std::map<std::string, TreeEntry> files_;
};

// "a/b" from "a" and "b", and "b" from "" and "b".
std::string JoinPath(absl::string_view folder, absl::string_view name);

}  // namespace reprise
