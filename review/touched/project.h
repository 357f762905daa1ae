#pragma once

#include <map>

#include "absl/status/statusor.h"
#include "review/touched/collection.h"
#include "review/touched/graph.h"
#include "review/touched/touched.h"

namespace reprise::touched {

// The files of both trees, and how they depend on each other in either.
struct Project {
  Graph graph;
  // The files that pytest collects, and how many tests each seems to hold.
  std::map<Node, size_t> tests;
  // Those that it no longer collects, although they are still there.
  std::vector<Node> dropped;
};

absl::StatusOr<Project> ReadProject(const Change& change,
                                    const std::vector<std::string>& changed,
                                    const Collection& collection);

}  // namespace reprise::touched
