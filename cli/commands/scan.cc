#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/review/scan_change.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/report/hits_text.h"

namespace reprise {
namespace {

std::string TextOf(const pb::ScanReport& report, bool with_benign) {
  const size_t benign = std::ranges::count_if(report.hits(), IsBenign);
  const size_t others = report.hits_size() - benign;
  const std::string list =
      RenderHits(report.hits(), Style::For(STDOUT_FILENO), with_benign);
  return absl::StrCat(
      PrintableLine(report.base()), " .. ", PrintableLine(report.head()),
      "\n\n", list, list.empty() ? "" : "\n",
      others == 0 ? "Nothing" : Plural(others, "hit"), " to review",
      benign == 0 ? "" : absl::StrCat(", and ", benign, " benign"),
      benign == 0 || with_benign ? "" : " (--benign lists them)", ".",
      others == 0 ? " Only a sweep shows that the tests are steady." : "",
      "\n");
}

absl::StatusOr<int> Scan(Invocation& invocation) {
  ASSIGN_OR_RETURN(const UserRepository repository,
                   invocation.OpenRepository());
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const bool with_benign, settings.Switch("benign"));
  ASSIGN_OR_RETURN(const pb::ScanReport report,
                   ScanChange(repository, settings));
  // JSON is slow to make for very many hits.
  const bool json = absl::StrContains(
      absl::AsciiStrToLower(absl::StrJoin(settings.List("format"), " ")),
      "json");
  return PrintHits(settings, report.hits(), TextOf(report, with_benign),
                   json ? ToJson(report) : "");
}

}  // namespace

Verb ScanVerb() {
  std::vector<Setting> settings = ScanSettings();
  settings.insert(
      settings.begin(),
      {{"base", Setting::kValue, "REF",
        "Read the change from its merge base with this [the default branch]",
        true},
       {"head", Setting::kValue, "REF",
        "The tree to read [the work tree, with untracked files]"},
       kReportFormat,
       {"benign", Setting::kSwitch, "", "List the benign hits too"}});
  return {.name = "scan",
          .summary =
              "List a change's new sleeps, retries, timeouts and skips, "
              "and removed assertions",
          .examples =
              "  reprise scan                        this branch, with what is "
              "uncommitted\n"
              "  reprise scan --base X~1 --head X    one commit",
          .settings = std::move(settings),
          .run = Scan};
}

}  // namespace reprise
