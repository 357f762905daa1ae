#include "review/touched/linker.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/selector.h"
#include "review/touched/kinds.h"
#include "review/touched/tree.h"

namespace reprise::touched {
namespace {

using View = absl::string_view;

class Linker {
 public:
  explicit Linker(Graph& graph) : graph_(graph) {
    for (Node node = 0; node < graph.files(); ++node) {
      const View path = graph.path(node);
      for (View at = path; !at.empty() && known_.insert(at).second;
           at = FolderOf(at)) {
        (at == path ? files_ : folders_)[NameOf(at)].push_back(at);
      }
      if (!absl::EndsWith(path, ".py")) continue;
      const View module =
          absl::StripSuffix(absl::StripSuffix(path, "/__init__.py"), ".py");
      // A package hides a module of its name, and sorts after it.
      modules_[module] = node;
      for (View at = module; !at.empty(); at = FolderOf(at))
        names_.insert(NameOf(at));
    }
    for (auto& [name, paths] : folders_) std::ranges::sort(paths);
  }

  void AddRoot(View folder) {
    if (roots_seen_.emplace(folder).second) roots_.emplace_back(folder);
  }

  void AddRootsOf(Node user, const References& references) {
    for (const std::string& name : references.roots) {
      for (const View folder : Nearest(user, folders_, name, true))
        AddRoot(folder);
    }
  }

  // Importing a module runs the packages above it.
  void LinkPackages() {
    for (Node node = 0; node < graph_.files(); ++node) {
      if (!absl::EndsWith(graph_.path(node), ".py")) continue;
      View at = FolderOf(absl::StripSuffix(graph_.path(node), "/__init__.py"));
      while (!at.empty() && !IsPackage(at)) at = FolderOf(at);
      if (!at.empty()) graph_.Link(node, How::kInPackage, modules_.at(at));
    }
  }

  void Link(Node user, const References& references) {
    const auto link = [&](const std::string& dotted, How how, size_t least) {
      for (const Match& match : Resolve(user, dotted)) {
        if (match.depth >= least) graph_.Link(user, how, match.node);
      }
    };
    for (const std::string& it : references.imports) link(it, How::kImports, 0);
    for (const std::string& it : references.modules) link(it, How::kNames, 0);
    for (const std::string& it : references.dotted) {
      if (it[0] != '.' && !files_.contains(it)) link(it, How::kNames, 2);
    }
    for (const std::string& it : references.packages) {
      for (const auto& [folder, nearby] : Places(user, it)) {
        if (!folder.empty() && known_.contains(folder))
          graph_.Link(user, How::kLoads, Group(folder, true));
      }
    }
    for (const std::string& it : references.files) {
      for (const View file : Nearest(user, files_, it, true))
        graph_.Link(user, How::kNames, graph_.Find(file).value_or(user));
    }
    for (const std::string& it : references.folders) {
      for (const View folder : Nearest(user, folders_, it, false)) {
        if (!IsPackage(folder) && !IsWithin(graph_.path(user), folder))
          graph_.Link(user, How::kReads, Group(folder, false));
      }
    }
  }

 private:
  using ByName = absl::flat_hash_map<View, std::vector<View>>;
  struct Place {
    std::string path;  // Without ".py".
    // Found above the importing file, rather than in a root.
    bool nearby = true;
  };
  struct Match {
    Node node;
    // The parts of the dotted path that name it.
    size_t depth;
    bool nearby;
  };

  bool IsPackage(View folder) const {
    const auto found = modules_.find(folder);
    return found != modules_.end() &&
           absl::EndsWith(graph_.path(found->second), "/__init__.py");
  }

  // The paths that end in `word`, in the narrowest folder around `user` that
  // has any. Unless `anywhere`, they must lie right in that folder, or one
  // below.
  std::vector<View> Nearest(Node user, const ByName& by_name, View word,
                            bool anywhere) const {
    constexpr size_t kMostMeanings = 20;
    const auto found = by_name.find(NameOf(word));
    if (found == by_name.end()) return {};
    while (absl::ConsumePrefix(&word, "../") ||
           absl::ConsumePrefix(&word, "./") ||
           absl::ConsumePrefix(&word, "/")) {
    }
    const std::vector<View>& paths = found->second;
    std::vector<View> near;
    for (View folder = graph_.path(user); near.empty() && !folder.empty();) {
      folder = FolderOf(folder);
      const std::string prefix = PrefixOf(folder);
      const auto first = std::ranges::lower_bound(paths, View(prefix));
      // A name that very many files have, such as __init__.py, names none.
      if (paths.end() - first > static_cast<ptrdiff_t>(kMostMeanings) &&
          absl::StartsWith(first[kMostMeanings], prefix)) {
        if (const auto it = known_.find(absl::StrCat(prefix, word));
            it != known_.end() && std::ranges::binary_search(paths, *it)) {
          near.push_back(*it);
        }
        continue;
      }
      for (auto it = first; it != paths.end() && absl::StartsWith(*it, prefix);
           ++it) {
        if ((absl::EndsWith(*it, word) || absl::EndsWith(word, *it)) &&
            (anywhere ||
             std::ranges::count(it->substr(prefix.size()), '/') < 2))
          near.push_back(*it);
      }
    }
    return near;
  }

  // Where a dotted path may lead.
  std::vector<Place> Places(Node user, View dotted) {
    View folder = FolderOf(graph_.path(user));
    const bool relative = absl::ConsumePrefix(&dotted, ".");
    while (absl::ConsumePrefix(&dotted, ".")) folder = FolderOf(folder);
    const View top = dotted.substr(0, dotted.find('.'));
    if (!relative && !names_.contains(top)) return {};
    const std::string tail =
        absl::StrReplaceAll(absl::StripSuffix(dotted, "."), {{".", "/"}});
    if (relative)
      return {{tail.empty() ? std::string(folder) : PrefixOf(folder) + tail}};
    std::vector<Place> places;
    const auto has_top = [&](const std::string& prefix) {
      const std::string path = absl::StrCat(prefix, top);
      return modules_.contains(path) || known_.contains(path);
    };
    for (;; folder = FolderOf(folder)) {
      for (const char* below : {"", "src/"}) {
        const std::string prefix = PrefixOf(folder) + below;
        if ((folder.empty() || !IsPackage(folder)) && has_top(prefix))
          places.push_back({prefix + tail});
      }
      if (folder.empty()) break;
    }
    const auto [prefixes, is_new] = rooted_.try_emplace(std::string(top));
    for (size_t i = 0; is_new && i < roots_.size(); ++i) {
      if (has_top(PrefixOf(roots_[i])))
        prefixes->second.push_back(PrefixOf(roots_[i]));
    }
    for (const std::string& prefix : prefixes->second)
      places.push_back({prefix + tail, false});
    return places;
  }

  // The modules that account for the most of a dotted path; nearby ones if
  // there are any.
  std::vector<Match> Resolve(Node user, const std::string& dotted) {
    std::vector<Match> best;
    for (const auto& [path, nearby] : Places(user, dotted)) {
      View place = path;
      size_t depth = 1 + std::ranges::count(dotted, '.');
      for (; depth > 0 && !modules_.contains(place); --depth)
        place = FolderOf(place);
      if (depth == 0 || (!best.empty() && depth < best[0].depth)) continue;
      if (!best.empty() && depth > best[0].depth) best.clear();
      if (best.empty() || nearby == best[0].nearby)
        best.push_back({modules_.at(place), depth, nearby});
    }
    return best;
  }

  // The modules in a folder, or its data.
  Node Group(View folder, bool modules) {
    const auto [group, is_new] =
        groups_.try_emplace(std::pair(std::string(folder), modules));
    if (!is_new) return group->second;
    group->second = graph_.AddGroup(PrefixOf(folder));
    for (const Node file : graph_.Under(folder)) {
      const View path = graph_.path(file);
      const Kind kind = KindOf(std::string(path));
      const bool sample = IsAmongTests(path) &&
                          !absl::StartsWith(NameOf(path), "test") &&
                          NameOf(path) != "conftest.py";
      if (modules ? kind == Kind::kPython : kind == Kind::kData || sample)
        graph_.Link(group->second, How::kHolds, file);
    }
    return group->second;
  }

  Graph& graph_;
  // Every file and folder.
  absl::flat_hash_set<View> known_;
  ByName files_;
  ByName folders_;
  // By path, without ".py" or "/__init__.py".
  absl::flat_hash_map<View, Node> modules_;
  // Each name that the path of a module holds.
  absl::flat_hash_set<View> names_;
  std::vector<std::string> roots_;
  absl::flat_hash_set<std::string> roots_seen_;
  // The prefixes of the roots that have a top-level name.
  absl::flat_hash_map<std::string, std::vector<std::string>> rooted_;
  absl::flat_hash_map<std::pair<std::string, bool>, Node> groups_;
};

}  // namespace

void LinkReferences(const std::vector<std::pair<Node, References>>& references,
                    const std::vector<std::string>& roots, Graph& graph) {
  Linker linker(graph);
  for (const std::string& root : roots) linker.AddRoot(root);
  for (const auto& [node, its] : references) linker.AddRootsOf(node, its);
  for (const auto& [node, its] : references) linker.Link(node, its);
  linker.LinkPackages();
}

}  // namespace reprise::touched
