#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace re2 {
class RE2;
}

namespace reprise {

// Patterns for files, as in .gitignore: one with no slash inside matches at any
// depth, one that matches a folder matches all in it, and ** spans folders.
class FilePatterns {
 public:
  static absl::StatusOr<FilePatterns> Compile(
      const std::vector<std::string>& patterns);

  bool Match(const std::string& file) const;

 private:
  std::vector<std::shared_ptr<const re2::RE2>> patterns_;
};

}  // namespace reprise
