#include "cli/client/run_settings.h"
#include "cli/client/submission.h"
#include "cli/command.h"
#include "common/base/limits.h"
#include "common/base/status.h"

namespace reprise {
namespace {

absl::StatusOr<int> Sweep(Invocation& invocation) {
  ASSIGN_OR_RETURN(
      const auto submission,
      Submission::Begin(invocation, Submission::Trees::kBaseAndHead));
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(int64_t runs, settings.Integer("runs", 0, 1, kMaxRuns / 2));
  ASSIGN_OR_RETURN(const double threshold,
                   settings.Percent("threshold", 0.1, 100));
  ASSIGN_OR_RETURN(double rule_out, settings.Percent("rule-out", 0, 1));
  if (runs > 0 && rule_out > 0) {
    if (settings.IsFromFile("runs") == settings.IsFromFile("rule-out")) {
      return Problem("--runs and --rule-out both set the number of runs", "",
                     "use one of them");
    }
    if (settings.IsFromFile("runs")) runs = 0;
    if (settings.IsFromFile("rule-out")) rule_out = 0;
  }
  // Ruling out a rate takes three times its inverse in rounds.
  if (rule_out > 0 && 3 / rule_out > kMaxRuns / 2.0) {
    return settings.Refuse(
        "rule-out", "it would take more than the limit of 10 million runs");
  }
  pb::Comparison& comparison = *submission->spec().mutable_comparison();
  comparison.set_runs(runs);
  comparison.set_threshold(threshold);
  comparison.set_rule_out(rule_out);
  RETURN_IF_ERROR(submission->AddArms());
  return submission->Run();
}

}  // namespace

Verb SweepVerb() {
  return {
      .name = "sweep",
      .summary =
          "Repeat tests on base and head, and say what the change did to them",
      .examples =
          "  reprise sweep tests/test_mail.py            as many runs as each "
          "test needs\n"
          "  reprise sweep tests -k retry --runs 20      exactly 20 runs in "
          "each tree\n"
          "  reprise sweep @ids.txt --rule-out 1%        exclude a failure "
          "rate of 1%\n"
          "  reprise sweep --base HEAD~1 -- make check   any command, judged "
          "by its exit status",
      .settings = SweepSettings(),
      .operand = "TEST",
      .operand_help =
          "Folders, files or test ids; @FILE reads them from a file [all "
          "tests]",
      .many_operands = true,
      .takes_command = true,
      .run = Sweep};
}

}  // namespace reprise
