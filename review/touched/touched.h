#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/review.pb.h"
#include "review/touched/tree.h"

// From a change to the pytest tests that it may touch. Nothing is imported or
// run: docs/check.md has the rules.

namespace reprise::touched {

// An entry of [[touches]] in reprise.toml. No tests: the files need none.
struct Declaration {
  std::vector<std::string> files;
  std::vector<std::string> tests;
};

struct Change {
  Tree base;
  Tree head;
  std::vector<Declaration> declarations;
  std::vector<std::string> import_roots;
  std::vector<std::string> pytest_arguments;
  // Each tree gets its own dependencies; each tree is built.
  bool installs = false;
  bool builds = false;
  // The picks name every one of these that they reach.
  std::set<std::string> watched;
  // Of a file in head.
  std::function<bool(const std::string&)> is_untracked;
};

struct Candidate {
  pb::Pick pick;
  // About how many tests it selects.
  size_t tests = 1;
  // It is a changed test, or the nearest to some changed file.
  bool needed = false;
};

struct Touched {
  // The nearest first.
  std::vector<Candidate> candidates;
  // Changed code that leads to no test.
  std::vector<std::string> unmapped;
};

absl::StatusOr<Touched> FindTouched(const Change& change);

// Whether the change holds anything that tests of any runner may depend on.
bool ChangesCode(const Change& change);

}  // namespace reprise::touched
