#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/object_store.h"
#include "review/budget/patterns.h"
#include "review/surface/modules.h"

namespace reprise {

// One side of a change. The store must outlive it.
class Side {
 public:
  static absl::StatusOr<Side> Of(const ObjectStore& store, const Oid& tree,
                                 std::string label);

  const std::string& label() const { return label_; }
  // Regular files and links to them, by their paths.
  const std::map<std::string, Oid>& files() const { return files_; }
  bool Has(const std::string& file) const { return files_.contains(file); }
  absl::StatusOr<std::string> Read(const std::string& file) const {
    return store_->Read(files_.at(file));
  }
  // It refers to this object.
  SourceTree sources() const;

 private:
  const ObjectStore* store_ = nullptr;
  std::string label_;
  std::map<std::string, Oid> files_;
};

struct Change {
  const Side& base;
  const Side& head;
  // Added, changed or deleted, under the old and the new name. Sorted.
  std::vector<std::string> paths;
};

// What counts as a source file.
struct SourceRule {
  FilePatterns include;
  FilePatterns exclude;

  bool Covers(const std::string& file) const {
    return include.Match(file) && !exclude.Match(file);
  }
};

}  // namespace reprise
