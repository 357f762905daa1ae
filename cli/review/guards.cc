#include "cli/review/guards.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/client/gate_spec.h"
#include "cli/review/budget.h"
#include "cli/review/named_file.h"
#include "cli/review/replay.h"
#include "common/base/exit_status.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/signals.h"
#include "review/budget/budget_text.h"

namespace reprise {
namespace {

void AddDetails(absl::string_view text, pb::Guard& guard) {
  for (const absl::string_view line :
       absl::StrSplit(text, '\n', absl::SkipWhitespace()))
    guard.add_details(ValidUtf8(line));
}

absl::Status GuardBudget(const UserRepository& repository,
                         const Settings& settings, pb::Guard& guard) {
  ASSIGN_OR_RETURN(const pb::BudgetReport report,
                   CheckBudget(repository, settings));
  guard.set_exit_status(report.blocking() ? kExitBlocked : kExitClean);
  guard.set_summary(BudgetSummary(report));
  for (std::string& line : BudgetFindings(report))
    guard.add_details(std::move(line));
  return absl::OkStatus();
}

// As with a trace, the work tree's counts, and without one head's own.
absl::Status GuardBaseline(const Invocation& invocation,
                           const UserRepository& repository, const Oid& head,
                           const std::string& file, pb::Guard& guard) {
  ASSIGN_OR_RETURN(const TempFolder folder,
                   TempFolder::Make(SystemTempFolder(), "reprise-"));
  Path path = repository.root() / file;
  if (!Exists(path) && invocation.settings.Has("head")) {
    ASSIGN_OR_RETURN(
        const std::string text,
        repository.Git({"cat-file", "blob", Hex(head) + ":" + file}));
    path = folder.path() / path.filename();
    RETURN_IF_ERROR(ReplaceFile(path, text));
  }
  ASSIGN_OR_RETURN(const pb::Report report, GateAgainst(invocation, path));
  guard.set_sweep(report.id());
  if (report.has_error()) return absl::UnknownError(report.error());
  const int status = report.summary().exit_status();
  guard.set_exit_status(status);
  guard.set_summary(ValidUtf8(absl::StrCat(
      Plural(report.summary().runs(), "run"),
      status == kExitClean     ? " gave what "
      : status == kExitBlocked ? " did not all give what "
                               : " did not settle whether head gives what ",
      file, " holds")));
  for (const pb::Row& row : report.tests()) {
    if (!row.blocking()) continue;
    guard.add_details(
        absl::StrCat(pb::Row::Verdict_Name(row.verdict()), ": ", row.test()));
    for (const std::string& note : row.notes()) guard.add_details("  " + note);
  }
  return absl::OkStatus();
}

absl::Status GuardReplay(const Invocation& invocation, const std::string& file,
                         pb::Guard& guard) {
  ASSIGN_OR_RETURN(const pb::ReplayReport report, Replay(invocation, file));
  guard.set_sweep(report.id());
  guard.set_exit_status(report.same() ? kExitClean : kExitBlocked);
  guard.set_summary(ReplaySummary(report));
  AddDetails(report.difference().details(), guard);
  return absl::OkStatus();
}

bool CommitHas(const UserRepository& repository, const Oid& commit,
               const std::string& file) {
  return !repository
              .Git({"--literal-pathspecs", "ls-tree", Hex(commit), "--", file})
              .value_or("")
              .empty();
}

}  // namespace

void OfferGuardVariables(Settings& settings) {
  settings.OfferEnvironment(BudgetSettings());
  settings.OfferEnvironment({{kTraceFile, kBaselineFile}});
}

absl::StatusOr<std::vector<pb::Guard>> RunGuards(
    const Invocation& invocation, const UserRepository& repository) {
  const Settings& settings = invocation.settings;
  const Path& root = repository.root();
  const Oid head =
      repository.Resolve(settings.Text("head", "HEAD")).value_or("");
  const auto base = FindBase(repository, settings.Text("base"), head);
  std::vector<pb::Guard> guards;
  const auto run = [&](const char* name, const auto& check) {
    if (Interrupts() > 0) return;
    pb::Guard& guard = guards.emplace_back();
    guard.set_name(name);
    const absl::Status status = check(guard);
    if (status.ok()) return;
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(status.message(), absl::MaxSplits('\n', 1));
    guard.set_exit_status(kExitNoVerdict);
    guard.set_summary(ValidUtf8(parts.first));
    AddDetails(parts.second, guard);
  };
  // A guard that the change takes away is reported, not passed over.
  const auto with_file = [&](const char* name, const char* key,
                             const std::string& file, const auto& check) {
    if (settings.Has(key) || Exists(root / file) ||
        (settings.Has("head") && CommitHas(repository, head, file))) {
      run(name, check);
    } else if (base.ok() && CommitHas(repository, base->commit, file)) {
      run(name, [&](pb::Guard& guard) {
        guard.set_summary(ValidUtf8("not run: the change removes " + file));
        return absl::OkStatus();
      });
    }
  };

  if (std::ranges::any_of(BudgetSettings(), [&](const Setting& setting) {
        return settings.Has(setting.name);
      })) {
    run("budget", [&](pb::Guard& guard) {
      return GuardBudget(repository, settings, guard);
    });
  }
  const std::string baseline = BaselineFile(repository, settings);
  with_file("baseline", "baseline", baseline, [&](pb::Guard& guard) {
    return GuardBaseline(invocation, repository, head, baseline, guard);
  });
  const std::string trace = TraceFile(repository, settings);
  with_file("replay", "trace", trace, [&](pb::Guard& guard) {
    return GuardReplay(invocation, trace, guard);
  });
  if (Interrupts() > 0) return absl::CancelledError("interrupted");
  return guards;
}

}  // namespace reprise
