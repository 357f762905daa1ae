#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "common/process/process.h"

namespace reprise {

// Values of --gtest_filter. CTest may give one for each test.
class GtestFilters {
 public:
  void Add(const std::string& filter);
  bool Has(const std::string& test) const;

 private:
  absl::flat_hash_set<std::string> names_;
  std::vector<std::string> patterns_;
};

// A GoogleTest binary, and one way to start it. Paths lead into the tree in
// which it was built.
struct GtestProgram {
  std::vector<std::string> command;
  Path directory;
  Environment variables;
  // CTest's ENVIRONMENT_MODIFICATION.
  std::vector<std::string> changes;
  GtestFilters tests;
  GtestFilters disabled;
};

// Applies one of a program's changes, such as "PATH=path_list_prepend:/bin".
void ModifyEnvironment(absl::string_view change, Environment& environment);

// From what gtest.sh left in `products` for the suite in `folder`: the binaries
// that `globs` match, else those that CTest runs, else all. Each is named by
// its path from the build folder.
absl::StatusOr<std::map<std::string, GtestProgram>> FindGtestPrograms(
    const Path& products, const Path& folder,
    const std::vector<std::string>& globs);

}  // namespace reprise
