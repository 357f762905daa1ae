#include <algorithm>

#include "absl/strings/str_split.h"
#include "cli/client/run_settings.h"
#include "cli/client/submission.h"
#include "common/base/status.h"

namespace reprise {
namespace {

constexpr int64_t kDefaultRuns = 40;

// Far east, far west, a half hour, daylight saving, and none. A machine without
// the time zone database would take the names for UTC.
std::vector<std::string> Zones(bool remote) {
  if (!remote && Exists("/usr/share/zoneinfo/Pacific/Kiritimati"))
    return {"Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kolkata",
            "America/New_York", "UTC"};
  return {"<+14>-14", "<-11>11", "<+0530>-5:30", "EST5EDT,M3.2.0,M11.1.0",
          "UTC"};
}

// ASCII, UTF-8, and those installed here that write numbers or letters
// differently.
std::vector<std::string> Locales(bool remote) {
  std::vector<std::string> locales = {"C", "C.UTF-8"};
  const std::string installed =
      remote ? "" : RunTool({{"locale", "-a"}}).value_or(Finished()).out;
  for (const absl::string_view name : absl::StrSplit(installed, '\n')) {
    if (name == "de_DE.utf8" || name == "en_US.utf8" || name == "fr_FR.utf8" ||
        name == "tr_TR.utf8")
      locales.emplace_back(name);
  }
  return locales;
}

absl::StatusOr<int> Explain(Invocation& invocation) {
  if (invocation.operands.empty() && invocation.command.empty())
    return Problem("reprise explain needs a test", "",
                   "give its id, such as tests/test_mail.py::test_send");
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const int64_t runs,
                   settings.Integer("runs", kDefaultRuns, 10, 10'000));
  ASSIGN_OR_RETURN(const auto submission,
                   Submission::Begin(invocation, Submission::Trees::kHead));
  pb::SweepSpec& spec = submission->spec();
  pb::Explain& explain = *spec.mutable_explain();
  explain.set_runs(runs);
  for (const std::string& zone : Zones(submission->remote()))
    explain.add_zones(zone);
  for (const std::string& locale : Locales(submission->remote()))
    explain.add_locales(locale);
  pb::Execution& execution = *spec.mutable_execution();
  execution.set_fresh(true);
  execution.set_shuffle(false);
  execution.set_with_output(true);
  // Local runs inherit it anyway. This way the report can say so.
  if (const std::string seed = GetEnv("PYTHONHASHSEED");
      !seed.empty() &&
      !std::ranges::contains(execution.environment(), "PYTHONHASHSEED",
                             &pb::Variable::name)) {
    pb::Variable& variable = *execution.add_environment();
    variable.set_name("PYTHONHASHSEED");
    variable.set_value(seed);
  }
  const bool takes_all =
      !settings.Has("among") && execution.runner() == "pytest";
  std::ranges::copy(settings.List("among"),
                    std::back_inserter(invocation.operands));
  RETURN_IF_ERROR(submission->AddArms());
  if (takes_all) spec.add_selectors("");
  return submission->Run();
}

}  // namespace

Verb ExplainVerb() {
  std::vector<Setting> settings = {
      {"runs", Setting::kValue, "N", "The most runs for one factor [40]"},
      {"among", Setting::kList, "TEST",
       "Look for a polluter among these; repeatable [all tests]"}};
  std::ranges::copy(RunSettingsWithout({"runs", "shuffle", "fresh", "dry-run"}),
                    std::back_inserter(settings));
  return {
      .name = "explain",
      .summary =
          "Find the conditions, or the other test, that change a test's result",
      .examples =
          "  reprise explain tests/test_mail.py::test_send\n  reprise explain "
          "-- python report.py",
      .settings = std::move(settings),
      .operand = "TEST",
      .operand_help = "The id of one test",
      .takes_command = true,
      .run = Explain};
}

}  // namespace reprise
