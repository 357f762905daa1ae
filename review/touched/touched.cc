#include "review/touched/touched.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/touched/kinds.h"
#include "review/touched/likeness.h"
#include "review/touched/outline.h"
#include "review/touched/project.h"

namespace reprise::touched {
namespace {

// A changed file is listed in the picks of this many of its nearest tests; a
// watched one in all, while there are few of those.
constexpr size_t kNearestTests = 20;
constexpr size_t kMostWatched = 32;

std::vector<std::string> ChangedFiles(const Change& change) {
  std::vector<std::string> changed;
  for (const auto& [path, entry] : change.head.files) {
    const auto before = change.base.files.find(path);
    if (before == change.base.files.end() || before->second != entry)
      changed.push_back(path);
  }
  for (const auto& [path, entry] : change.base.files) {
    if (!change.head.files.contains(path)) changed.push_back(path);
  }
  std::ranges::sort(changed);
  return changed;
}

bool Declares(const Declaration& declaration, const std::string& path) {
  return std::ranges::any_of(
      declaration.files,
      [&](const std::string& pattern) { return Covers(pattern, path); });
}

// Whether reprise.toml says that it needs tests; nullopt if that is silent.
std::optional<bool> DeclaredNeed(const Change& change,
                                 const std::string& path) {
  std::optional<bool> need;
  for (const Declaration& it : change.declarations) {
    if (Declares(it, path)) need = need.value_or(false) || !it.tests.empty();
  }
  return need;
}

bool SeemsCode(const Change& change, const std::string& path) {
  const Kind kind = KindOf(path);
  if (kind != Kind::kData) return kind != Kind::kNoCode;
  // What is left is such as a log, or the file that this report goes to.
  return change.base.files.contains(path) || IsSource(path) ||
         IsAmongTests(path) || !change.is_untracked ||
         !change.is_untracked(path);
}

class Picker {
 public:
  Picker(const Change& change, const Collection& collection,
         const Project& project)
      : change_(change), collection_(collection), project_(project) {}

  Touched Run(const std::vector<std::string>& changed) {
    Touched touched;
    // Apart, as a changed test file may also import a changed module.
    std::vector<Node> modules;
    std::vector<Node> tests;
    for (const std::string& path : changed) {
      const Node node = project_.graph.Find(path).value_or(0);
      (project_.tests.contains(node) ? tests : modules).push_back(node);
      if (!Follow(path, node)) touched.unmapped.push_back(ValidUtf8(path));
    }
    for (const std::vector<Node>* sources : {&modules, &tests}) {
      project_.graph.Search(*sources, [&](const Graph::Found& found) {
        if (found.node != found.source && project_.tests.contains(found.node))
          Reach(found);
        return true;
      });
    }
    for (const Node node : project_.dropped) {
      const absl::string_view path = project_.graph.path(node);
      const absl::string_view folder = FolderOf(path);
      Add(folder.empty() ? "." : std::string(folder), 0, [&] {
        return absl::StrCat("pytest no longer collects ", path);
      }).needed = true;
    }
    touched.candidates = Ranked();
    NeedOneForEachFile(touched.candidates);
    return touched;
  }

 private:
  Candidate& Add(const std::string& selector, uint32_t distance,
                 const std::function<std::string()>& why) {
    const auto [place, is_new] = candidates_.try_emplace(selector);
    pb::Pick& pick = place->second.pick;
    if (is_new || distance < pick.distance()) {
      pick.set_selector(ValidUtf8(selector));
      pick.set_distance(distance);
      pick.set_why(ValidUtf8(why()));
    }
    return place->second;
  }

  // Says that `candidate` reaches a changed file, or some `lines` of it.
  void Note(Candidate& candidate, absl::string_view file,
            const std::string& lines = "") {
    const std::string entry = ValidUtf8(absl::StrCat(file, lines));
    if (code_.contains(file) && noted_.emplace(&candidate, entry).second)
      candidate.pick.add_files(entry);
  }

  Candidate& Reach(const Graph::Found& found) {
    Candidate& candidate = Add(std::string(project_.graph.path(found.node)),
                               found.distance, found.why);
    candidate.tests = std::max<size_t>(project_.tests.at(found.node), 1);
    Note(candidate, project_.graph.path(found.source));
    return candidate;
  }

  void AddOwnTests(const std::string& path, Node node, const Edit& edit) {
    const bool was = change_.base.files.contains(path);
    const bool is = change_.head.files.contains(path);
    if (!was || !is || edit.tests.empty() || !collection_.HasUsualNames(path)) {
      const char* why = was ? "changed" : "new";
      Reach({node, node, 0, [&] { return is ? why : "removed"; }}).needed =
          true;
      return;
    }
    for (const Edit::Test& test : edit.tests) {
      Candidate& candidate =
          Add(path + "::" + test.name, 0, [&] { return test.why; });
      candidate.needed = true;
      for (const auto& [first, last] : test.lines)
        Note(candidate, path, absl::StrCat(":", first, "-", last));
    }
  }

  bool AddDeclared(const std::string& path) {
    bool any = false;
    for (const Declaration& declaration : change_.declarations) {
      if (!Declares(declaration, path)) continue;
      for (const std::string& test : declaration.tests) {
        Candidate& candidate = Add(
            test, 1, [&] { return "is set in reprise.toml to test " + path; });
        Note(candidate, path);
        any = candidate.needed = true;
      }
    }
    return any;
  }

  // Picks the tests nearest to a changed file. False if it needs some, and has
  // none.
  bool Follow(const std::string& path, Node node) {
    const bool is_test = project_.tests.contains(node);
    const bool python = path.ends_with(".py");
    const std::string base = python ? change_.base.Read(path) : "";
    const std::string head = python ? change_.head.Read(path) : "";
    const Edit edit = python ? CompareSources(base, head) : Edit();
    const bool code =
        !edit.same_code &&
        DeclaredNeed(change_, path).value_or(SeemsCode(change_, path));
    if (code) code_.insert(path);
    if (code)
      likeness_.AddChange(path, is_test ? "" : base, is_test ? "" : head);
    if (is_test) AddOwnTests(path, node, edit);
    bool mapped = AddDeclared(path) || is_test;
    // Both trees would run with the same packages.
    if (code && !mapped && !change_.installs &&
        ChangesDependencies(path, change_.base, change_.head)) {
      return false;
    }
    const bool all =
        change_.watched.contains(path) && ++watched_ <= kMostWatched;
    size_t found_tests = 0;
    project_.graph.Search({node}, [&](const Graph::Found& found) {
      if (found.node == node || !project_.tests.contains(found.node))
        return true;
      Reach(found);
      mapped = true;
      return all || ++found_tests < kNearestTests;
    });
    return mapped || !code;
  }

  // Changed tests; then those that import a changed file or are named after
  // one; then the rest.
  std::vector<Candidate> Ranked() {
    std::vector<Candidate> ranked;
    std::vector<std::string> others;
    for (auto& [selector, candidate] : candidates_) {
      if (candidate.pick.distance() == 0) {
        ranked.push_back(std::move(candidate));
      } else {
        others.push_back(selector);
      }
    }
    const std::vector<double> scores = likeness_.Scores(others, change_.head);
    std::vector<std::tuple<bool, double, uint32_t, std::string>> order;
    order.reserve(others.size());
    for (size_t i = 0; i < others.size(); ++i) {
      const uint32_t distance = candidates_.at(others[i]).pick.distance();
      order.emplace_back(
          distance > 1 && !likeness_.IsNamedAfterChange(others[i]), -scores[i],
          distance, others[i]);
    }
    std::ranges::sort(order);
    for (const auto& key : order)
      ranked.push_back(std::move(candidates_.at(std::get<std::string>(key))));
    return ranked;
  }

  // Whatever the budget, the first that reaches a changed file must run.
  void NeedOneForEachFile(std::vector<Candidate>& ranked) const {
    absl::flat_hash_set<absl::string_view> covered;
    for (Candidate& candidate : ranked) {
      const auto node = project_.graph.Find(candidate.pick.selector());
      const auto file =
          node ? project_.tests.find(*node) : project_.tests.end();
      const bool has_tests = file == project_.tests.end() || file->second > 0;
      for (const std::string& changed : candidate.pick.files()) {
        candidate.needed |= !covered.contains(changed);
        if (has_tests) covered.insert(changed);
      }
    }
  }

  const Change& change_;
  const Collection& collection_;
  const Project& project_;
  std::map<std::string, Candidate> candidates_;
  absl::flat_hash_set<std::pair<const Candidate*, std::string>> noted_;
  // The changed files that need tests.
  absl::flat_hash_set<std::string> code_;
  Likeness likeness_;
  size_t watched_ = 0;
};

}  // namespace

bool ChangesCode(const Change& change) {
  return std::ranges::any_of(ChangedFiles(change), [&](const std::string& it) {
    // In Go, say, `doc` may be a package like any other.
    return DeclaredNeed(change, it)
        .value_or(IsSource(it) || SeemsCode(change, it));
  });
}

absl::StatusOr<Touched> FindTouched(const Change& change) {
  const std::vector<std::string> changed = ChangedFiles(change);
  if (changed.empty()) return Touched();
  const Collection collection(change.head, change.pytest_arguments);
  ASSIGN_OR_RETURN(const Project project,
                   ReadProject(change, changed, collection));
  return Picker(change, collection, project).Run(changed);
}

}  // namespace reprise::touched
