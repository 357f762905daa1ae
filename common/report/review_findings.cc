#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/report/findings.h"

namespace reprise {
namespace {

constexpr const char* kFreezeFile = "timing_freeze.yaml";

void AddFreeze(const pb::Freeze& freeze, std::vector<Finding>& findings) {
  if (freeze.state() == pb::Freeze::active && !freeze.test_gone()) return;
  const bool expired = freeze.state() == pb::Freeze::expired;
  Finding finding{
      .level = expired ? Finding::kBlocks : Finding::kNotice,
      .kind = freeze.state() == pb::Freeze::active
                  ? "stale"
                  : pb::Freeze::State_Name(freeze.state()),
      .subject = freeze.test(),
      .headline = absl::StrCat("the freeze of ", freeze.owner(),
                               expired ? " ended on " : " holds through ",
                               freeze.expires()),
      .file = kFreezeFile,
      .line = std::max(freeze.line(), 1U)};
  if (freeze.test_gone()) {
    finding.details = {"its test is gone: remove the entry"};
  } else if (expired) {
    finding.details = {
        absl::StrCat("mend the test and remove the entry, or "
                     "renew it: ",
                     kFreezeFile, ", line ", freeze.line())};
  }
  findings.push_back(std::move(finding));
}

Finding GuardFinding(const pb::Guard& guard) {
  Finding finding{Finding::kUnsure,
                  guard.name(),
                  guard.name(),
                  guard.summary(),
                  {guard.details().begin(), guard.details().end()}};
  if (guard.exit_status() == kExitClean) finding.level = Finding::kFine;
  if (guard.exit_status() == kExitBlocked) finding.level = Finding::kBlocks;
  if (guard.has_sweep() && finding.level != Finding::kFine)
    finding.details.push_back("details: reprise show " + guard.sweep());
  return finding;
}

Finding HitFinding(const pb::Hit& hit, bool blocks) {
  Finding finding{
      .level = blocks ? Finding::kBlocks : Finding::kNotice,
      .kind = hit.rule(),
      .subject = absl::StrCat(hit.file(), ":", hit.line()),
      .headline = absl::StrCat(hit.text(), "  (", hit.class_(), ")"),
      .file = hit.file(),
      .line = std::max(hit.line(), 1U)};
  if (hit.has_old_text()) finding.details.push_back("was: " + hit.old_text());
  if (hit.has_label())
    finding.details.push_back(absl::StrCat(hit.label(), ": ", hit.reason()));
  return finding;
}

}  // namespace

std::vector<Finding> ReviewFindings(const pb::Report& report) {
  const pb::Review& review = report.review();
  std::vector<Finding> findings;
  for (const pb::Freeze& freeze : review.freezes()) AddFreeze(freeze, findings);
  for (const pb::Guard& guard : review.guards())
    findings.push_back(GuardFinding(guard));
  for (const std::string& file : review.unmapped()) {
    findings.push_back({.level = Finding::kUnsure,
                        .kind = "unmapped",
                        .subject = file,
                        .headline = "changed, and no test speaks for it",
                        .file = file});
  }
  for (const pb::Hit& hit : review.hits()) {
    if (hit.class_() != "benign")
      findings.push_back(HitFinding(hit, review.hits_block()));
  }
  // Each begins with its file's name and a colon.
  for (const std::string& edit : review.edits()) {
    const size_t colon = edit.find(": ");
    findings.push_back({.kind = "edited",
                        .subject = edit.substr(0, colon),
                        .headline = edit.substr(colon + 2),
                        .file = edit.substr(0, colon)});
  }
  for (const pb::Pick& pick : review.picks()) {
    if (!pick.left_out()) continue;
    findings.push_back(
        {.kind = "left-out",
         .subject = pick.selector(),
         .headline = "no room in the time budget; " + pick.why()});
  }
  std::ranges::stable_sort(findings, {}, &Finding::level);
  return findings;
}

}  // namespace reprise
