#include "review/touched/graph.h"

#include <algorithm>
#include <queue>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace reprise::touched {
namespace {

struct Meaning {
  const char* words;
  // The less it says of what a test does, the further.
  uint32_t distance;
};
// In the order of How.
constexpr Meaning kMeanings[] = {{"imports", 1},    {"is in the package of", 2},
                                 {"names", 1},      {"loads modules from", 2},
                                 {"reads from", 2}, {"holds", 0},
                                 {"is under", 2},   {"lies beside", 3},
                                 {"runs with", 9}};

const Meaning& MeaningOf(How how) { return kMeanings[static_cast<int>(how)]; }

}  // namespace

Graph::Graph(std::vector<absl::string_view> paths)
    : paths_(std::move(paths)), files_(paths_.size()), users_(files_) {
  by_path_.reserve(files_);
  for (Node node = 0; node < files_; ++node) by_path_[paths_[node]] = node;
}

std::optional<Node> Graph::Find(absl::string_view path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? std::nullopt : std::optional(found->second);
}

std::ranges::iota_view<Node, Node> Graph::Under(
    absl::string_view folder) const {
  if (folder.empty()) return std::views::iota(Node{0}, files_);
  const auto place = [&](const char* after) {
    return static_cast<Node>(std::lower_bound(paths_.begin(),
                                              paths_.begin() + files_,
                                              absl::StrCat(folder, after)) -
                             paths_.begin());
  };
  return std::views::iota(place("/"), place("0"));  // '0' follows '/'.
}

Node Graph::AddGroup(std::string name) {
  paths_.emplace_back(group_names_.emplace_back(std::move(name)));
  users_.emplace_back();
  return paths_.size() - 1;
}

void Graph::Link(Node user, How how, Node used) {
  std::vector<Edge>& users = users_[used];
  if (user != used && (users.empty() || users.back().node != user))
    users.push_back({user, how});
}

void Graph::Search(const std::vector<Node>& sources,
                   const std::function<bool(const Found&)>& visit) const {
  struct Way {
    uint32_t distance;
    Node source;
    Edge towards;
  };
  absl::flat_hash_map<Node, Way> ways;
  using Entry = std::pair<uint32_t, Node>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> pending;
  for (const Node source : sources) {
    ways[source] = {0, source, {source}};
    pending.emplace(0, source);
  }
  Node node = 0;
  const auto why = [&] {
    std::vector<std::string> steps;
    for (Node at = node; at != ways.at(at).source;) {
      const Edge edge = ways.at(at).towards;
      at = edge.node;
      steps.push_back(absl::StrCat(MeaningOf(edge.how).words, " ", path(at)));
    }
    if (steps.size() <= 3) return absl::StrJoin(steps, ", which ");
    return absl::StrCat(steps[0], ", which leads to ",
                        path(ways.at(node).source), " in ", steps.size() - 1,
                        " steps");
  };
  while (!pending.empty()) {
    const uint32_t distance = pending.top().first;
    node = pending.top().second;
    pending.pop();
    const Way way = ways.at(node);
    if (way.distance < distance) continue;
    if (!visit({node, way.source, distance, std::cref(why)})) return;
    for (const Edge& user : users_[node]) {
      const Way next{distance + MeaningOf(user.how).distance,
                     way.source,
                     {node, user.how}};
      const auto [known, is_new] = ways.try_emplace(user.node, next);
      if (!is_new && known->second.distance <= next.distance) continue;
      known->second = next;
      pending.emplace(next.distance, user.node);
    }
  }
}

}  // namespace reprise::touched
