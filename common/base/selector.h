#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"

namespace reprise {

// A selector names a test, or a folder, file, class or parametrised function
// that holds tests. Selectors and names are relative to the root of the tree.

// The file or folder that a selector or a test's name begins with.
absl::string_view FileOf(absl::string_view selector);

// The folder that holds `file`; empty at the root.
absl::string_view FolderOf(absl::string_view file);

// Every selector that would select `test`, the narrowest first.
std::vector<absl::string_view> SelectorsOf(absl::string_view test);

bool Selects(absl::string_view selector, absl::string_view test);

// Many selectors, matched in a time that does not depend on their number.
class Selection {
 public:
  template <typename Strings>
  explicit Selection(const Strings& selectors)
      : selectors_(selectors.begin(), selectors.end()) {}

  bool Has(absl::string_view test) const;
  // By its whole name.
  bool Names(absl::string_view test) const { return selectors_.contains(test); }

 private:
  absl::flat_hash_set<std::string> selectors_;
};

}  // namespace reprise
