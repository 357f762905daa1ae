#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "agent/slot/slot.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/exit_status.h"
#include "common/process/process.h"
#include "common/process/signals.h"
#include "common/rpc/connection.h"

namespace reprise {
namespace {

std::vector<Verb> AllVerbs() {
  std::vector<Verb> verbs;
  for (const std::vector<Verb>& group :
       {{CheckVerb(), SweepVerb(), GateVerb(), ExplainVerb(), BisectVerb(),
         RerunVerb(), CalibrateVerb(), ScanVerb()},
        FreezeVerbs(),
        {SurfaceVerb(), BudgetVerb()},
        TraceVerbs(),
        StoredSweepVerbs(),
        {HistoryVerb(), DashboardVerb(), InitVerb(), DoctorVerb(), CleanVerb()},
        CoordinatorVerbs(),
        {AgentVerb()},
        TokenVerbs(),
        {LoginVerb()},
        FleetVerbs(),
        ScheduleVerbs()}) {
    verbs.append_range(group);
  }
  std::ranges::move(ManualVerbs(verbs), std::back_inserter(verbs));
  return verbs;
}

int Main(std::vector<std::string> arguments) {
  if (arguments == std::vector<std::string>{"slot"}) return SlotMain();
  CatchInterrupts();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("reprise"));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  SetLogLevel("off");
  QuietGrpc();
  return Dispatch(AllVerbs(), std::move(arguments));
}

}  // namespace
}  // namespace reprise

int main(int argc, char** argv) {
  try {
    return reprise::Main({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    reprise::PrintError(error.what());
    return reprise::kExitNoVerdict;
  }
}
