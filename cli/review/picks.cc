#include "cli/review/picks.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cli/review/recent_sweeps.h"
#include "cli/source/python_project.h"
#include "common/base/limits.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/touched/kinds.h"
#include "review/touched/time_budget.h"

namespace reprise {
namespace {

constexpr double kDefaultSeconds = 10 * 60;
// The rest is for the tests that need more rounds, and for wrong guesses.
constexpr double kPlannedShare = 0.5;
constexpr size_t kSweepsToRecall = 5;

std::vector<std::string> PathsIn(const TomlEntry& entry) {
  std::vector<std::string> paths;
  paths.reserve(entry.values.size());
  for (const std::string& value : entry.values)
    paths.emplace_back(absl::StripSuffix(absl::StripPrefix(value, "./"), "/"));
  return paths;
}

absl::StatusOr<std::vector<touched::Declaration>> ReadDeclarations(
    const Settings& settings, const ArmMaker& arms) {
  std::vector<touched::Declaration> declarations;
  for (const Toml& table : settings.Tables("touches")) {
    const auto refuse = [&](const std::string& cause) {
      return Problem(
          absl::StrCat(
              "bad [[touches]] in reprise.toml",
              table.empty()
                  ? ""
                  : absl::StrCat(", line ", table.begin()->second.line)),
          cause,
          R"(write files = ["sql/*"] and tests = ["tests/db"], or tests = [] )"
          "for files that need none");
    };
    if (table.size() != 2 || !table.contains("files") ||
        !table.contains("tests"))
      return refuse("it must have the keys files and tests, and no other");
    declarations.push_back(
        {PathsIn(table.at("files")), PathsIn(table.at("tests"))});
    for (const std::string& test : declarations.back().tests) {
      if (!arms.Has(std::string(FileOf(test))))
        return refuse("neither tree has " + test);
    }
  }
  return declarations;
}

absl::StatusOr<touched::Change> ChangeOf(const Settings& settings,
                                         Submission& submission) {
  ArmMaker& arms = submission.arms();
  const pb::SweepSpec& spec = submission.spec();
  touched::Change change{
      .base = {arms.store(), arms.base_files().all()},
      .head = {arms.store(), arms.head_files().all()},
      .pytest_arguments = {spec.execution().arguments().begin(),
                           spec.execution().arguments().end()},
      .installs = settings.Has("setup") ? !settings.Text("setup").empty()
                                        : submission.remote(),
      .builds = !spec.execution().build().empty()};
  ASSIGN_OR_RETURN(change.declarations, ReadDeclarations(settings, arms));
  for (const std::string& root : settings.List("import-roots")) {
    const Path from = settings.IsFromFile("import-roots")
                          ? ""
                          : submission.repository().prefix();
    change.import_roots.emplace_back(
        absl::StripSuffix((from / root).lexically_normal().string(), "/"));
  }
  for (const pb::ImportRoot& root :
       FindImportRoots(arms.head_files(), {spec.execution().directory()})) {
    change.import_roots.push_back(root.path());
  }
  for (const pb::Hit& hit : spec.review().hits())
    change.watched.insert(hit.file());
  if (const Oid index = arms.arms().back().source().index_tree();
      !index.empty()) {
    change.is_untracked = [&arms, index](const std::string& path) {
      const auto entry = arms.store().Find(index, path);
      return entry.ok() && !entry->has_value();
    };
  }
  return change;
}

// Earlier sweeps only sharpen the guess, so it does without what cannot be had.
absl::StatusOr<touched::TimeBudget> BudgetOf(const Settings& settings,
                                             Submission& submission,
                                             double seconds) {
  const pb::SweepSpec& spec = submission.spec();
  ASSIGN_OR_RETURN(int64_t slots,
                   settings.Integer("jobs", AvailableCpus(), 1, kMaxSlots));
  touched::TimeBudget budget{.runs = spec.comparison().runs()};
  const bool fleet = submission.remote() && !settings.Has("ssh");
  if (absl::StatusOr<Client> client = Client::ForReading(!fleet); client.ok()) {
    VisitRecentSweeps(*client, spec.execution().project(), kSweepsToRecall,
                      [&](const pb::Report& report) {
                        for (const pb::Row& row : report.tests()) {
                          if (row.head().has_p50_seconds())
                            budget.past_seconds.emplace(
                                row.test(), row.head().p50_seconds());
                        }
                        return true;
                      })
        .IgnoreError();
    const pb::FleetStatus status =
        fleet ? client->Fleet().value_or(pb::FleetStatus()) : pb::FleetStatus();
    if (!status.agents().empty()) slots = 0;
    for (const auto& agent : status.agents()) slots += agent.slots();
  }
  budget.seconds = seconds * kPlannedShare * static_cast<double>(slots);
  return budget;
}

// The picks do not depend on where the command was typed, so neither should
// their imports. It is the nearest folder that a project's tests may start in.
std::string StartFolder(const pb::SweepSpec& spec, const TreeFiles& head) {
  std::string folder = spec.execution().directory();
  const auto holds = [&](const std::string& it) { return Selects(folder, it); };
  while (!folder.empty() && (touched::IsAmongTests(folder + "/") ||
                             head.Has(folder + "/__init__.py") ||
                             std::ranges::none_of(spec.selectors(), holds))) {
    folder = std::string(FolderOf(folder));
  }
  return folder;
}

}  // namespace

absl::Status PickTests(const Settings& settings, Submission& submission) {
  pb::SweepSpec& spec = submission.spec();
  ASSIGN_OR_RETURN(const touched::Change change,
                   ChangeOf(settings, submission));
  // Other runners have no finer choice than all of their tests.
  const bool pytest = spec.execution().runner() == "pytest";
  if (!pytest && touched::ChangesCode(change)) {
    spec.add_notes(
        "All tests were picked: a change is mapped to tests only where pytest "
        "is the one runner.");
    return absl::OkStatus();
  }
  spec.set_picked(true);
  ASSIGN_OR_RETURN(touched::Touched found,
                   pytest ? touched::FindTouched(change) : touched::Touched());
  pb::Review& review = *spec.mutable_review();
  review.mutable_unmapped()->Assign(found.unmapped.begin(),
                                    found.unmapped.end());
  if (found.candidates.empty() && found.unmapped.empty())
    spec.add_notes("The change has no code in it, so no test was run.");
  if (!change.installs &&
      std::ranges::any_of(found.unmapped, [&](const std::string& path) {
        return touched::ChangesDependencies(path, change.base, change.head);
      })) {
    spec.add_notes(
        "Dependencies changed, but both trees would use the same packages. "
        "With --setup, each gets its own.");
  }

  const double seconds =
      spec.budget_seconds() > 0 ? spec.budget_seconds() : kDefaultSeconds;
  // A number of runs that the user asked for is not cut short unasked.
  if (spec.comparison().runs() == 0 && spec.comparison().rule_out() == 0)
    spec.set_budget_seconds(seconds);
  touched::TimeBudget budget;
  if (!std::ranges::all_of(found.candidates, &touched::Candidate::needed)) {
    ASSIGN_OR_RETURN(budget, BudgetOf(settings, submission, seconds));
  }
  size_t left_out = 0;
  for (pb::Pick& pick : touched::Fit(std::move(found.candidates), budget)) {
    if (!pick.left_out()) spec.add_selectors(pick.selector());
    left_out += pick.left_out() ? 1 : 0;
    *review.add_picks() = std::move(pick);
  }
  spec.mutable_execution()->set_directory(
      StartFolder(spec, submission.arms().head_files()));
  if (left_out > 0) {
    spec.add_notes(absl::StrCat("The time budget of ", FormatSeconds(seconds),
                                " left out ", Plural(left_out, "test file"),
                                ". Raise it with --for."));
  }
  return absl::OkStatus();
}

}  // namespace reprise
