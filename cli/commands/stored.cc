// The commands on stored sweeps: list, show, watch and cancel.
#include "cli/client/client.h"
#include "cli/command.h"
#include "cli/output.h"

namespace reprise {
namespace {

using Action = absl::StatusOr<int> (*)(const Settings&, Client&,
                                       const std::string& id);

absl::StatusOr<Client> Open(const Settings& settings) {
  ASSIGN_OR_RETURN(const bool local, settings.Switch("local"));
  return Client::ForReading(local);
}

absl::StatusOr<int> List(Invocation& invocation) {
  ASSIGN_OR_RETURN(const int64_t limit,
                   invocation.settings.Integer("limit", 20, 1, 1'000'000));
  ASSIGN_OR_RETURN(Client client, Open(invocation.settings));
  ASSIGN_OR_RETURN(const pb::SweepList list, client.List(limit));
  return PrintMessage(invocation.settings, list);
}

absl::StatusOr<int> Show(const Settings& settings, Client& client,
                         const std::string& id) {
  ASSIGN_OR_RETURN(pb::Report report, client.Show(id));
  return PrintReport(settings, std::move(report), /*detailed=*/true, &client);
}

absl::StatusOr<int> Watch(const Settings& settings, Client& client,
                          const std::string& id) {
  ASSIGN_OR_RETURN(pb::Report report, client.Watch(id, /*owned=*/false));
  return PrintReport(settings, std::move(report), /*detailed=*/false, &client);
}

absl::StatusOr<int> Cancel(const Settings& /*settings*/, Client& client,
                           const std::string& id) {
  RETURN_IF_ERROR(client.Cancel(id));
  return 0;
}

Verb OnOneSweep(const std::string& name, std::string summary,
                std::vector<Setting> settings, Action action) {
  return {.name = name,
          .summary = std::move(summary),
          .examples = "  reprise " + name + " 7k3mqa",
          .settings = std::move(settings),
          .operand = "ID",
          .operand_help = "The sweep, as `reprise list` shows it",
          .run = [name, action](Invocation& invocation) -> absl::StatusOr<int> {
            if (invocation.operands.size() != 1) {
              return Problem("reprise " + name + " needs a sweep's id", "",
                             "see the ids with `reprise list`");
            }
            ASSIGN_OR_RETURN(Client client, Open(invocation.settings));
            return action(invocation.settings, client,
                          invocation.operands.front());
          }};
}

}  // namespace

std::vector<Verb> StoredSweepVerbs() {
  return {
      {.name = "list",
       .summary = "List sweeps, the newest first",
       .settings = {{"limit", Setting::kValue, "N", "At most this many [20]"},
                    kLocal,
                    kFormat},
       .run = List},
      OnOneSweep("show", "Print a sweep's report in full",
                 {kLocal, kReportFormat, kCsv}, Show),
      OnOneSweep("watch", "Follow a sweep to its end, and print its report",
                 {kLocal, kReportFormat, kCsv}, Watch),
      OnOneSweep("cancel", "Stop a sweep and its processes", {kLocal}, Cancel),
  };
}

}  // namespace reprise
