#include "absl/strings/str_cat.h"
#include "cli/client/run_settings.h"
#include "cli/client/submission.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/review/comparison.h"
#include "common/base/text.h"

namespace reprise {
namespace {

absl::StatusOr<int> Calibrate(Invocation& invocation) {
  const bool own_tests =
      !invocation.operands.empty() || !invocation.command.empty();
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(
      const auto submission,
      Submission::Begin(invocation, own_tests ? Submission::Trees::kHead
                                              : Submission::Trees::kNone));
  pb::Calibration& calibration = *submission->spec().mutable_calibration();
  ASSIGN_OR_RETURN(const int64_t rounds, CalibrationRounds(settings));
  calibration.set_runs(rounds);

  RETURN_IF_ERROR(submission->AddArms());

  pb::Execution& execution = *submission->spec().mutable_execution();
  if (!own_tests) {
    execution.set_runner("workload");
    execution.set_project(ValidUtf8(settings.Text("project", "calibration")));
    execution.mutable_arms(0)->set_label("built-in work");
  }
  const pb::Arm original = execution.arms(0);
  execution.clear_arms();
  for (const uint32_t extra :
       own_tests ? std::vector{0U, 0U} : std::vector{0U, 0U, 3U, 10U, 30U}) {
    pb::Arm& arm = *execution.add_arms() = original;
    arm.set_name(absl::StrCat("copy ", execution.arms_size()));
    calibration.add_extra_percent(extra);
    if (extra == 0) continue;
    pb::Variable& condition = *arm.add_conditions();
    condition.set_name("REPRISE_EXTRA_PERCENT");
    condition.set_value(absl::StrCat(extra));
  }
  return submission->Run();
}

}  // namespace

Verb CalibrateVerb() {
  std::vector<Setting> settings = RunSettings();
  settings.front().help = "Rounds to make [200]";
  settings.insert(settings.begin(), kCsv);
  return {.name = "calibrate",
          .summary = "Measure how well these machines can show a slowdown",
          .examples =
              "  reprise calibrate --csv timings.csv    built-in work, "
              "unchanged and with more of it\n"
              "  reprise calibrate tests/test_mail.py   false alarms on your "
              "own tests",
          .settings = std::move(settings),
          .operand = "TEST",
          .operand_help = "Tests to compare with themselves [built-in work]",
          .many_operands = true,
          .takes_command = true,
          .run = Calibrate};
}

}  // namespace reprise
