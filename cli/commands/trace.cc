#include "cli/command.h"
#include "cli/output.h"
#include "cli/review/named_file.h"
#include "cli/review/record.h"
#include "cli/review/replay.h"
#include "common/base/exit_status.h"

namespace reprise {
namespace {

absl::StatusOr<int> RecordTrace(Invocation& invocation) {
  ASSIGN_OR_RETURN(const UserRepository repository,
                   invocation.OpenRepository());
  ASSIGN_OR_RETURN(const pb::RecordReport report,
                   Record(invocation, repository));
  ASSIGN_OR_RETURN(const bool json, WantsJson(invocation.settings));
  return Print(json ? ToJson(report) : Render(report));
}

absl::StatusOr<int> ReplayTrace(Invocation& invocation) {
  ASSIGN_OR_RETURN(const UserRepository repository,
                   invocation.OpenRepository());
  ASSIGN_OR_RETURN(
      const pb::ReplayReport report,
      Replay(invocation, TraceFile(repository, invocation.settings)));
  ASSIGN_OR_RETURN(const bool json, WantsJson(invocation.settings));
  RETURN_IF_ERROR(Print(json ? ToJson(report) : Render(report)).status());
  return report.same() ? kExitClean : kExitBlocked;
}

}  // namespace

std::vector<Verb> TraceVerbs() {
  return {
      {.name = "trace",
       .summary = "Record a Python module's calls, and replay them after a "
                  "refactor"},
      {.name = "trace record",
       .summary = "Run a command, and record its calls of a module's public "
                  "functions",
       .examples =
           "  reprise trace record --module shop.price -- python -m pytest\n"
           "  reprise trace record --module shop --seed 1 --clock 2024-05-01 "
           "--check -- python app.py",
       .settings = RecordSettings(),
       .takes_command = true,
       .run = RecordTrace},
      {.name = "trace replay",
       .summary = "Make the recorded calls again, and show the first that "
                  "comes out differently",
       .examples =
           "  reprise trace replay               against the work tree\n"
           "  reprise trace replay --head main   against a commit",
       .settings = ReplaySettings(),
       .run = ReplayTrace},
  };
}

}  // namespace reprise
