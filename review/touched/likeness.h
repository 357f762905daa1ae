#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "review/touched/tree.h"

namespace reprise::touched {

// Through a package that re-exports all it has, every test is equally far from
// a change. This tells them apart by the rare words that they share with it.
class Likeness {
 public:
  // The sources are empty unless the file is Python.
  void AddChange(absl::string_view path, absl::string_view base,
                 absl::string_view head);

  // As test_cart.py is after cart.py.
  bool IsNamedAfterChange(absl::string_view test_file) const;

  // One for each of `test_files`; zero for one that shares nothing.
  std::vector<double> Scores(const std::vector<std::string>& test_files,
                             const Tree& tree) const;

 private:
  void AddTerm(absl::string_view term, double weight);
  void AddWords(absl::string_view text, double weight);

  absl::flat_hash_set<std::string> stems_;
  // Weights of what a test's code may hold, and of the words of its path, each
  // after a slash.
  absl::flat_hash_map<std::string, double> terms_;
};

}  // namespace reprise::touched
