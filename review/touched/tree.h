#pragma once

#include <map>
#include <string>

#include "common/git/object_store.h"

namespace reprise::touched {

// A tree's files by their whole paths, and the store that has them.
struct Tree {
  const ObjectStore& store;
  const std::map<std::string, TreeEntry>& files;

  // Empty if there is no such file.
  std::string Read(const std::string& path) const {
    const auto found = files.find(path);
    return found == files.end() ? ""
                                : store.Read(found->second.oid).value_or("");
  }
};

inline absl::string_view NameOf(absl::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// What the paths in `folder` begin with.
inline std::string PrefixOf(absl::string_view folder) {
  return folder.empty() ? "" : std::string(folder) + "/";
}

}  // namespace reprise::touched
