#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace reprise::touched {

using Node = uint32_t;

// How one file depends on another.
enum class How : uint8_t {
  kImports,
  kInPackage,
  kNames,
  kLoads,
  kReads,
  kHolds,
  kUnder,
  kBeside,
  kRunsWith,
};

// Which files depend on which. The first nodes are the files, sorted by path.
class Graph {
 public:
  // `paths` are sorted, and outlive it.
  explicit Graph(std::vector<absl::string_view> paths);

  Node files() const { return files_; }
  absl::string_view path(Node node) const { return paths_[node]; }
  std::optional<Node> Find(absl::string_view path) const;
  // The files in `folder` and below.
  std::ranges::iota_view<Node, Node> Under(absl::string_view folder) const;

  // A node that stands for several files.
  Node AddGroup(std::string name);
  void Link(Node user, How how, Node used);

  struct Found {
    Node node;
    Node source;
    uint32_t distance;
    // "imports a.py, which imports b.py"
    std::function<std::string()> why;
  };
  // Visits all that depends on `sources`, the nearest first, until `visit`
  // gives false.
  void Search(const std::vector<Node>& sources,
              const std::function<bool(const Found&)>& visit) const;

 private:
  struct Edge {
    Node node;
    How how;
  };

  std::vector<absl::string_view> paths_;
  Node files_;
  std::deque<std::string> group_names_;
  absl::flat_hash_map<absl::string_view, Node> by_path_;
  std::vector<std::vector<Edge>> users_;
};

}  // namespace reprise::touched
