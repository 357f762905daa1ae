#include "cli/client/client.h"
#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/output.h"

namespace reprise {
namespace {

absl::StatusOr<int> Status(Invocation& invocation) {
  ASSIGN_OR_RETURN(const std::optional<Join> join,
                   FindJoin(/*for_agent=*/false));
  if (!join)
    return Problem("there is no fleet", "",
                   "set REPRISE_JOIN, or run `reprise login`");
  ASSIGN_OR_RETURN(const pb::FleetStatus fleet, Client::OfFleet(*join).Fleet());
  return PrintMessage(invocation.settings, fleet);
}

}  // namespace

std::vector<Verb> FleetVerbs() {
  return {{.name = "fleet", .summary = "Look at the fleet"},
          {.name = "fleet status",
           .summary = "Show the agents, their slots and the queue",
           .settings = {kFormat},
           .run = Status}};
}

}  // namespace reprise
