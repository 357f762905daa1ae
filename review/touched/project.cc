#include "review/touched/project.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "absl/strings/match.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/process/process.h"
#include "common/process/signals.h"
#include "review/touched/kinds.h"
#include "review/touched/linker.h"

namespace reprise::touched {
namespace {

using Referrers = std::vector<std::pair<Node, References>>;

constexpr size_t kFilesPerThread = 500;
constexpr size_t kLongestScript = 1 << 18;

bool MayReferToOthers(const TreeEntry& file) {
  const absl::string_view name = NameOf(file.name);
  return absl::EndsWith(name, ".py") || absl::EndsWith(name, ".sh") ||
         (file.mode == TreeEntry::kExecutable && !absl::StrContains(name, '.'));
}

References ReferencesOf(const TreeEntry& file, absl::string_view text) {
  if (file.mode == TreeEntry::kLink) return {.files = {std::string(text)}};
  if (file.name.ends_with(".py")) return PythonReferences(text);
  if (text.size() > kLongestScript) return {};
  const absl::string_view first = text.substr(0, text.find('\n'));
  return absl::StartsWith(first, "#!") && absl::StrContains(first, "python")
             ? PythonReferences(text)
             : ScriptReferences(text);
}

// Head's files, then base's forms of the changed ones.
absl::StatusOr<Referrers> ReadAll(const Change& change,
                                  const std::vector<std::string>& changed,
                                  const Graph& graph) {
  std::vector<const TreeEntry*> files;
  files.reserve(change.head.files.size() + changed.size());
  for (const auto& [path, entry] : change.head.files) files.push_back(&entry);
  for (const std::string& path : changed) {
    if (change.base.files.contains(path))
      files.push_back(&change.base.files.at(path));
  }
  std::erase_if(files, [](auto* file) { return !MayReferToOthers(*file); });
  Referrers all(files.size());
  std::atomic<size_t> next = 0;
  const auto read = [&](const ObjectStore& store) -> absl::Status {
    for (size_t i = next++; i < files.size(); i = next++) {
      if (Interrupts() > 0) return absl::CancelledError("interrupted");
      RETURN_IF_ERROR(store.Read(files[i]->oid, [&](absl::string_view text) {
        all[i] = {graph.Find(files[i]->name).value_or(0),
                  ReferencesOf(*files[i], text)};
        return absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  };
  const auto help = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const ObjectStore store,
                     ObjectStore::Open(change.head.store.folder()));
    return read(store);
  };
  std::vector<std::future<absl::Status>> helpers(
      std::min<size_t>(AvailableCpus() - 1, files.size() / kFilesPerThread));
  for (auto& helper : helpers) helper = std::async(std::launch::async, help);
  absl::Status status = read(change.head.store);
  for (auto& helper : helpers) status.Update(helper.get());
  RETURN_IF_ERROR(status);
  return all;
}

// False if there is no test in `folder` or below.
bool LinkTestsUnder(absl::string_view folder, How how, Node used,
                    Project& project) {
  const auto files = project.graph.Under(folder);
  if (files.empty()) return false;
  const auto first = project.tests.lower_bound(files.front());
  const auto end = project.tests.upper_bound(files.back());
  for (auto it = first; it != end; ++it)
    project.graph.Link(it->first, how, used);
  return first != end;
}

// What a changed file acts on without being named.
void LinkUnnamed(const Change& change, const std::string& path, Node node,
                 Project& project) {
  const Kind kind = KindOf(path);
  absl::string_view folder = FolderOf(path);
  if (kind == Kind::kData && IsAmongTests(path)) {
    while (!LinkTestsUnder(folder, How::kBeside, node, project) &&
           IsAmongTests(folder)) {
      folder = FolderOf(folder);
    }
  }
  if ((kind == Kind::kCompiled && change.builds) ||
      (kind == Kind::kDependencies && change.installs)) {
    LinkTestsUnder("", How::kRunsWith, node, project);
  }
  if (kind == Kind::kSettings)
    LinkTestsUnder(folder, How::kRunsWith, node, project);
}

std::vector<absl::string_view> AllPaths(const Change& change) {
  std::vector<absl::string_view> paths;
  std::ranges::set_union(std::views::keys(change.base.files),
                         std::views::keys(change.head.files),
                         std::back_inserter(paths));
  return paths;
}

}  // namespace

absl::StatusOr<Project> ReadProject(const Change& change,
                                    const std::vector<std::string>& changed,
                                    const Collection& collection) {
  Project project{Graph(AllPaths(change))};
  Graph& graph = project.graph;
  ASSIGN_OR_RETURN(Referrers referrers, ReadAll(change, changed, graph));
  const bool resettled = std::ranges::any_of(changed, [](const auto& path) {
    return KindOf(path) == Kind::kSettings || NameOf(path) == "conftest.py";
  });
  const Collection before =
      resettled ? Collection(change.base, change.pytest_arguments) : collection;
  for (const auto& [node, references] : referrers) {
    const std::string path(graph.path(node));
    if (!path.ends_with(".py")) continue;
    if (collection.Collects(path, references.doctests)) {
      project.tests.try_emplace(node, references.tests);
    } else if (resettled && change.base.files.contains(path) &&
               before.Collects(path, references.doctests)) {
      project.dropped.push_back(node);
    }
  }
  for (const auto& [file, plugins] : collection.Plugins()) {
    if (plugins.empty()) continue;
    const Node node = graph.Find(file).value_or(0);
    referrers.emplace_back(node, References{.modules = plugins});
    LinkTestsUnder(FolderOf(file), How::kRunsWith, node, project);
  }
  std::vector<std::string> roots = collection.Roots();
  roots.append_range(change.import_roots);
  LinkReferences(referrers, roots, graph);
  for (Node node = 0; node < graph.files(); ++node) {
    if (NameOf(graph.path(node)) == "conftest.py")
      LinkTestsUnder(FolderOf(graph.path(node)), How::kUnder, node, project);
  }
  for (const std::string& path : changed)
    LinkUnnamed(change, path, graph.Find(path).value_or(0), project);
  return project;
}

}  // namespace reprise::touched
