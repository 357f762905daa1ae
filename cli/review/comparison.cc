#include "cli/review/comparison.h"

#include "cli/client/run_settings.h"
#include "cli/review/freezes.h"
#include "cli/review/picks.h"
#include "common/base/limits.h"
#include "common/base/status.h"

namespace reprise {

std::vector<Setting> ComparisonSettings() {
  std::vector<Setting> settings = SweepSettings();
  settings.insert(
      settings.begin() + 1,
      {{"all-tests", Setting::kSwitch, "",
        "With no TEST, run all tests rather than the touched ones", true},
       {"touches", Setting::kTables, "", "The tests of some files", true}});
  return settings;
}

absl::Status ReadComparison(const Settings& settings,
                            pb::Comparison& comparison) {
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
  comparison.set_runs(runs);
  comparison.set_threshold(threshold);
  comparison.set_rule_out(rule_out);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Submission>> BeginComparison(
    Invocation& invocation) {
  ASSIGN_OR_RETURN(
      auto submission,
      Submission::Begin(invocation, Submission::Trees::kBaseAndHead));
  RETURN_IF_ERROR(ReadComparison(invocation.settings,
                                 *submission->spec().mutable_comparison()));
  return submission;
}

absl::StatusOr<int64_t> CalibrationRounds(const Settings& settings) {
  constexpr int64_t kUsual = 200;
  constexpr int64_t kMost = 20'000;  // The report holds every timing.
  // The runs of reprise.toml are meant for sweeps.
  if (settings.IsFromFile("runs")) return kUsual;
  return settings.Integer("runs", kUsual, 20, kMost);
}

absl::Status AddTestsAndFreezes(const Invocation& invocation,
                                Submission& submission) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const bool all, settings.Switch("all-tests"));
  RETURN_IF_ERROR(submission.TakeTrees());
  RETURN_IF_ERROR(AddFreezes(settings, submission));
  if (!all && invocation.operands.empty() && invocation.command.empty() &&
      !settings.Has("k")) {
    RETURN_IF_ERROR(PickTests(settings, submission));
  }
  return submission.AddArms();
}

}  // namespace reprise
