#include "cli/review/budget.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/client/home.h"
#include "cli/client/run_settings.h"
#include "cli/review/named_file.h"
#include "cli/source/snapshots.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/budget/lost_names.h"
#include "review/budget/oracles.h"

namespace reprise {
namespace {

using enum Setting::Shape;

constexpr int64_t kDefaultMaxFiles = 3;
constexpr int64_t kMostMaxFiles = 1'000'000;
// Past so many added and deleted files, only exact renames are found.
constexpr const char* kRenameLimit = "-l200";
constexpr const char* kHistory = "--max-count=500";

absl::StatusOr<SourceRule> ReadRule(const Settings& settings) {
  std::vector<std::string> sources = settings.List("budget-include");
  if (sources.empty()) {
    sources = absl::StrSplit(
        "*.py *.pyi *.pyx *.pxd *.c *.cc *.cpp *.cxx *.h *.hh *.hpp *.cs *.go "
        "*.java *.kt *.rb *.rs *.js *.jsx *.mjs *.cjs *.ts *.tsx *.php *.swift",
        ' ');
  }
  auto include = FilePatterns::Compile(sources);
  if (!include.ok())
    return settings.Refuse("budget-include", include.status().message());
  auto exclude = FilePatterns::Compile(settings.List("budget-exclude"));
  if (!exclude.ok())
    return settings.Refuse("budget-exclude", exclude.status().message());
  return SourceRule{*std::move(include), *std::move(exclude)};
}

absl::StatusOr<Revision> FindHead(const UserRepository& repository,
                                  const Settings& settings) {
  if (settings.Has("head"))
    return FindRevision(repository, settings.Text("head"), "--head");
  return Revision{repository.Resolve("HEAD").value_or(""), "work tree"};
}

// Checks changes from one tree to another.
struct Checker {
  struct Tree {
    Oid oid;
    std::string label;
  };

  absl::StatusOr<Tree> Take(const Revision& revision, bool work_tree = false) {
    ASSIGN_OR_RETURN(const pb::Source source,
                     snapshots.Take(repository, revision.commit, work_tree));
    return Tree{source.tree(), revision.label};
  }

  absl::StatusOr<pb::BudgetReport> Check(const Tree& from, const Tree& to) {
    pb::BudgetReport report;
    report.set_base(from.label);
    report.set_head(to.label);
    report.set_max_files(max_files);
    const ObjectStore& store = snapshots.store();
    ASSIGN_OR_RETURN(const Side base, Side::Of(store, from.oid, from.label));
    ASSIGN_OR_RETURN(const Side head, Side::Of(store, to.oid, to.label));
    UserRepository git = repository;
    git.Divert(store.folder(), store.folder() / "no-index");
    ASSIGN_OR_RETURN(
        const auto fields,
        git.GitList({"diff-tree", "-r", "-z", "--name-status", "-M",
                     kRenameLimit, Hex(from.oid), Hex(to.oid)}));
    Change change{base, head};
    std::set<std::string> counted;
    for (size_t i = 0; i + 1 < fields.size(); ++i) {
      const bool renamed = absl::StartsWith(fields[i], "R");
      const std::string& old_path = change.paths.emplace_back(fields[++i]);
      const bool was_source = rule.Covers(old_path);
      if (renamed) change.paths.push_back(fields.at(++i));
      if (was_source || rule.Covers(fields[i])) counted.insert(fields[i]);
    }
    std::ranges::sort(change.paths);
    for (const std::string& file : counted) report.add_files(ValidUtf8(file));
    if (base.Has("reprise.toml") &&
        std::ranges::binary_search(change.paths, "reprise.toml"))
      report.add_notes("The change edits reprise.toml, which sets the budget.");
    RETURN_IF_ERROR(AddLostNames(change, rule, parser, report));
    if (strict)
      RETURN_IF_ERROR(AddOracleChanges(change, oracles, parser, report));
    report.set_blocking(counted.size() > max_files || HasLosses(report));
    return report;
  }

  static bool HasLosses(const pb::BudgetReport& report) {
    return !report.removed_symbols().empty() ||
           !report.oracle_changes().empty();
  }

  // What merges bring in is left to the check of the whole.
  absl::Status AddCommits(const Oid& base, const Revision& head,
                          const Tree& last, pb::BudgetReport& whole) {
    ASSIGN_OR_RETURN(
        const auto commits,
        repository.GitList(
            {"log", "-z", "--reverse", "--topo-order", "--min-parents=1",
             "--no-merges", "--no-show-signature", "--format=%H %P %h %s",
             absl::StrCat(Hex(base), "..", Hex(head.commit)), "--"}));
    std::map<Oid, Tree> trees;
    const auto tree_of = [&](const Revision& it) -> absl::StatusOr<Tree> {
      if (!trees.contains(it.commit)) {
        ASSIGN_OR_RETURN(Tree tree, Take(it));
        trees.emplace(it.commit, std::move(tree));
      }
      return trees.at(it.commit);
    };
    for (const std::string& line : commits) {
      const std::vector<std::string> parts =
          absl::StrSplit(line, absl::MaxSplits(' ', 2));
      ASSIGN_OR_RETURN(const Tree from,
                       tree_of({absl::HexStringToBytes(parts.at(1)),
                                parts.at(1).substr(0, 7)}));
      ASSIGN_OR_RETURN(const Tree to, tree_of({absl::HexStringToBytes(parts[0]),
                                               ValidUtf8(parts.at(2))}));
      ASSIGN_OR_RETURN(*whole.add_commits(), Check(from, to));
    }
    ASSIGN_OR_RETURN(const Tree committed, tree_of({head.commit, "HEAD"}));
    if (committed.oid != last.oid) {
      ASSIGN_OR_RETURN(*whole.add_commits(), Check(committed, last));
    }
    if (!whole.commits().empty()) {
      whole.set_blocking(
          HasLosses(whole) ||
          std::ranges::any_of(whole.commits(), &pb::BudgetReport::blocking));
    }
    return absl::OkStatus();
  }

  const UserRepository& repository;
  Snapshots& snapshots;
  PythonParser& parser;
  SourceRule rule;
  OracleFiles oracles;
  uint32_t max_files;
  bool strict;
};

}  // namespace

std::vector<Setting> BudgetSettings() {
  return {
      {"max-files", kValue, "N", "The source files that may change [3]", true},
      {"budget-include", kList, "PATTERN",
       "Count these files; repeatable [code in common languages]", true},
      {"budget-exclude", kList, "PATTERN",
       "Neither count nor read these files; repeatable", true},
      {"per-commit", kSwitch, "", "Hold each commit to the budget", true},
      {"strict", kSwitch, "",
       "Also block a change to an assertion, a trace or a baseline", true},
  };
}

absl::StatusOr<Path> ParserPython(const Settings& settings, const Path& root,
                                  const Path& here) {
  if (const auto found = FindPython(settings, root, here)) return *found;
  // Without a Python file to read, none is needed.
  if (!settings.Has("python")) return "python3";
  return settings.Refuse("python", "there is no such program");
}

absl::StatusOr<pb::BudgetReport> CheckBudget(const UserRepository& repository,
                                             const Settings& settings) {
  ASSIGN_OR_RETURN(
      const int64_t max_files,
      settings.Integer("max-files", kDefaultMaxFiles, 0, kMostMaxFiles));
  ASSIGN_OR_RETURN(const bool strict, settings.Switch("strict"));
  ASSIGN_OR_RETURN(const bool per_commit, settings.Switch("per-commit"));
  ASSIGN_OR_RETURN(SourceRule rule, ReadRule(settings));
  const Path& root = repository.root();
  ASSIGN_OR_RETURN(const Path python,
                   ParserPython(settings, root, root / repository.prefix()));
  ASSIGN_OR_RETURN(const Revision head, FindHead(repository, settings));
  ASSIGN_OR_RETURN(const Revision base,
                   FindBase(repository, settings.Text("base"), head.commit));
  ASSIGN_OR_RETURN(const Path home, OpenDataFolder(HomePath()));
  ASSIGN_OR_RETURN(Snapshots snapshots,
                   Snapshots::Make(home, /*remote=*/false));
  PythonParser parser(python, root);
  Checker checker{
      repository,
      snapshots,
      parser,
      std::move(rule),
      {TraceFile(repository, settings), BaselineFile(repository, settings)},
      static_cast<uint32_t>(max_files),
      strict};
  ASSIGN_OR_RETURN(const auto from, checker.Take(base));
  ASSIGN_OR_RETURN(const auto to, checker.Take(head, !settings.Has("head")));
  ASSIGN_OR_RETURN(pb::BudgetReport report, checker.Check(from, to));
  if (per_commit)
    RETURN_IF_ERROR(checker.AddCommits(base.commit, head, to, report));
  for (const std::string& note : snapshots.notes()) report.add_notes(note);
  return report;
}

absl::StatusOr<pb::BudgetSuggestion> SuggestBudget(
    const UserRepository& repository, const Settings& settings) {
  ASSIGN_OR_RETURN(const SourceRule rule, ReadRule(settings));
  ASSIGN_OR_RETURN(
      const Revision head,
      FindRevision(repository, settings.Text("head", "HEAD"), "--head"));
  // To find renames that are not exact, a partial clone would fetch the files.
  ASSIGN_OR_RETURN(
      const auto fields,
      repository.GitList({"log", "-z", "--min-parents=1", "--no-merges",
                          "--no-show-signature", kHistory, "--format=tformat:/",
                          "--name-only", repository.partial() ? "-M100%" : "-M",
                          kRenameLimit, Hex(head.commit), "--"}));
  std::vector<uint32_t> counts;
  for (const std::string& field : fields) {
    if (field == "/") {
      counts.push_back(0);
    } else if (!counts.empty() &&
               rule.Covers(std::string(absl::StripPrefix(field, "\n")))) {
      ++counts.back();
    }
  }
  std::erase(counts, 0);
  if (counts.empty()) {
    return Problem("cannot suggest a budget",
                   repository.shallow()
                       ? "this shallow clone has no commit to a source file"
                       : "no commit after the first changes a source file",
                   "keep the default of 3 files for now");
  }
  std::ranges::sort(counts);
  pb::BudgetSuggestion suggestion;
  suggestion.set_commits(counts.size());
  suggestion.set_max_files(counts[(counts.size() * 4 + 4) / 5 - 1]);
  suggestion.set_median_files(counts[counts.size() / 2]);
  suggestion.set_most_files(counts.back());
  return suggestion;
}

}  // namespace reprise
