#include <algorithm>

#include "cli/command.h"
#include "cli/review/comparison.h"
#include "cli/review/guards.h"
#include "cli/review/scan_change.h"
#include "common/base/status.h"

namespace reprise {
namespace {

absl::StatusOr<int> Check(Invocation& invocation) {
  OfferGuardVariables(invocation.settings);
  ASSIGN_OR_RETURN(const auto submission, BeginComparison(invocation));
  const Settings& settings = invocation.settings;
  pb::Review& review = *submission->spec().mutable_review();
  ASSIGN_OR_RETURN(const bool hits_block, settings.Switch("hits-block"));
  review.set_hits_block(hits_block);
  ASSIGN_OR_RETURN(const pb::ScanReport scan,
                   ScanChange(submission->repository(), settings));
  for (const pb::Hit& hit : scan.hits()) {
    if (hit.class_() != "benign") *review.add_hits() = hit;
  }
  RETURN_IF_ERROR(AddTestsAndFreezes(invocation, *submission));
  if (!settings.Has("dry-run")) {
    ASSIGN_OR_RETURN(const std::vector<pb::Guard> guards,
                     RunGuards(invocation, submission->repository()));
    review.mutable_guards()->Assign(guards.begin(), guards.end());
  }
  return submission->Run();
}

}  // namespace

Verb CheckVerb() {
  std::vector<Setting> settings = ComparisonSettings();
  settings.push_back({"hits-block", Setting::kSwitch, "",
                      "Let the scan's hits block by themselves", true});
  settings.append_range(ScanSettings());
  return {.name = "check",
          .summary =
              "Before a merge: scan the change, sweep the tests that it "
              "touches, and enforce freezes",
          .examples =
              "  reprise check                               against the "
              "default branch\n"
              "  reprise check --for 30m                     with time for "
              "more tests\n"
              "  reprise check --format junit=reprise.xml    also for the CI "
              "system",
          .settings = std::move(settings),
          .operand = "TEST",
          .operand_help = "Tests to sweep [the touched tests]",
          .many_operands = true,
          .takes_command = true,
          .run = Check};
}

}  // namespace reprise
