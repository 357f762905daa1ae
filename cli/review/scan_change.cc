#include "cli/review/scan_change.h"

#include <future>

#include "absl/strings/str_cat.h"
#include "cli/output.h"
#include "cli/review/changed_files.h"
#include "cli/review/classifier.h"
#include "cli/source/snapshots.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/git/handle.h"
#include "review/scan/scan.h"

namespace reprise {
namespace {

constexpr double kClassifierSeconds = 120;

}  // namespace

std::vector<Setting> ScanSettings() {
  return {{"scan-rules", Setting::kTables, "", "More rules for the scan", true},
          {"classifier", Setting::kValue, "SHELL",
           "A command that labels the scan's hits, JSON in and out", true},
          {"classifier-timeout", Setting::kValue, "SECONDS",
           "How long the classifier may take [120]", true}};
}

absl::StatusOr<pb::ScanReport> ScanChange(const UserRepository& repository,
                                          const Settings& settings) {
  ASSIGN_OR_RETURN(
      const double seconds,
      settings.Seconds("classifier-timeout", kClassifierSeconds, kMaxSeconds));
  const bool work_tree = !settings.Has("head");
  // These take about as long as finding the base, and do not need it.
  auto loading = std::async(std::launch::async, [&] {
    StartGitLibrary();
    return scan::Rules::With(settings.Tables("scan-rules"));
  });
  auto listing = std::async(std::launch::async, [&] {
    return work_tree ? ListUntracked(repository) : std::vector<std::string>();
  });
  Revision head{.label = "work tree"};
  if (work_tree) {
    head.commit = repository.Resolve("HEAD").value_or("");
  } else {
    ASSIGN_OR_RETURN(head,
                     FindRevision(repository, settings.Text("head"), "--head"));
  }
  ASSIGN_OR_RETURN(const Revision base,
                   FindBase(repository, settings.Text("base"), head.commit));
  ASSIGN_OR_RETURN(const scan::Rules rules, loading.get());
  ASSIGN_OR_RETURN(const std::vector<std::string> untracked, listing.get());
  ASSIGN_OR_RETURN(
      std::vector<scan::FileChange> files,
      ReadChangedFiles(
          repository, base.commit,
          work_tree ? std::nullopt : std::optional(head.commit), untracked,
          [&rules](const std::string& path) { return rules.Reads(path); }));

  pb::ScanReport report;
  report.set_base(base.label);
  report.set_head(head.label);
  ASSIGN_OR_RETURN(*report.mutable_hits(), scan::Scan(rules, std::move(files)));
  const std::string classifier = settings.Text("classifier");
  if (classifier.empty() || report.hits().empty()) return report;
  if (const absl::Status status =
          Classify(classifier, seconds, repository.root(), report);
      !status.ok()) {
    PrintNotice(
        absl::StrCat("The classifier gave no labels: ", status.message()));
  }
  return report;
}

}  // namespace reprise
