#include "agent/agent.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <thread>

#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/fleet/agent_settings.h"
#include "cli/fleet/loan.h"
#include "cli/fleet/relay.h"
#include "cli/output.h"
#include "cli/service_log.h"
#include "common/base/text.h"
#include "common/process/bundle.h"
#include "common/process/process.h"
#include "common/process/signals.h"

namespace reprise {
namespace {

using enum Setting::Shape;

absl::Status ReadFolders(
    const Settings& settings, const std::string& name,
    google::protobuf::RepeatedPtrField<std::string>& folders) {
  for (const std::string& folder : settings.List(name)) {
    std::error_code error;
    folders.Add(std::filesystem::canonical(folder, error));
    if (error) return settings.Refuse(name, folder + ": " + error.message());
  }
  return absl::OkStatus();
}

absl::StatusOr<AgentOptions> ReadOptions(const Settings& settings,
                                         const AgentLimits& limits) {
  AgentOptions options{.cache_bytes = limits.cache_bytes,
                       .back_off = settings.Has("back-off"),
                       .idle_seconds = limits.idle_seconds};
  pb::SlotConfig& slots = options.slots;
  RETURN_IF_ERROR(
      ReadFolders(settings, "allow-read", *slots.mutable_allow_read()));
  RETURN_IF_ERROR(
      ReadFolders(settings, "allow-write", *slots.mutable_allow_write()));
  for (const std::string& name : settings.List("env"))
    slots.add_pass_environment(name);
  slots.set_slots(limits.slots > 0 ? limits.slots : AvailableCpus());
  slots.set_run_memory_bytes(limits.run_memory_bytes);
  slots.add_hidden(HomePath());
  slots.set_confined(!settings.Has("unconfined"));
  if (slots.confined() && !CanConfine()) {
    return Problem("cannot confine runs on this machine",
                   "its kernel has no Landlock, or is older than Linux 5.19",
                   "enable Landlock; or, if every submitter may use this "
                   "account, pass --unconfined");
  }
  ASSIGN_OR_RETURN(const Path data,
                   OpenDataFolder(settings.Text("data", HomePath() / "agent")));
  slots.set_data(data);
  for (const std::string& folder : slots.allow_write()) {
    if (IsWithin(data.string(), folder)) {
      PrintNotice(folder +
                  " holds the agent's data, so runs can write only inside its "
                  "other entries.");
    }
  }
  options.name = ValidUtf8(settings.Text(
      "name", settings.Has("data") ? HostName() + ":" + data.filename().string()
                                   : HostName()));
  return options;
}

// Runs the agent. `companion` runs beside it until asked to stop, and may end
// it.
absl::Status Serve(
    const Connection& connection, const AgentOptions& options,
    const std::function<absl::Status(Agent&, const std::stop_token&)>&
        companion) {
  Agent agent(connection, options);
  const OnInterrupt on_interrupt([&] {
    if (Interrupts() > 1) return agent.Stop();
    spdlog::info("finishing the work in hand; a second signal stops at once");
    agent.Drain();
  });
  absl::Status outcome;
  std::jthread beside(
      [&](const std::stop_token& stop) { outcome = companion(agent, stop); });
  RETURN_IF_ERROR(agent.Run());
  beside.request_stop();
  beside.join();
  return outcome;
}

absl::Status ServeCommand(const AgentOptions& options) {
  ASSIGN_OR_RETURN(const Relay relay, Relay::Open());
  return Serve(Connection::Over(relay.socket()), options,
               [&](Agent& agent, const std::stop_token& stop) {
                 absl::Status status = relay.Run(stop);
                 agent.Stop();
                 return status;
               });
}

absl::Status ServeFleet(const Join& join, const AgentOptions& options,
                        const std::string& until) {
  spdlog::info("{} for {}; runs are {}", Plural(options.slots.slots(), "slot"),
               join.address,
               options.slots.confined() ? "confined" : "NOT confined");
  const Connection connection = Connection::Dial(join);
  return Serve(connection, options,
               [&](Agent& agent, const std::stop_token& stop) {
                 if (until.empty()) return absl::OkStatus();
                 absl::Status status = AwaitEnd(connection, until, stop);
                 agent.Drain();
                 return status;
               });
}

absl::StatusOr<int> Work(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  std::optional<Join> join;
  if (!settings.Has("stdio")) {
    RETURN_IF_ERROR(StartServiceLog(settings));
    ASSIGN_OR_RETURN(join, FindJoin(/*for_agent=*/true));
    if (!join) {
      return Problem("the agent has no join string", "",
                     "get one from `reprise token create --role agent`, and "
                     "put it in REPRISE_JOIN or give it to `reprise login`");
    }
  }
  EraseEnv("REPRISE_JOIN");
  ASSIGN_OR_RETURN(const AgentLimits limits, ReadAgentLimits(settings));
  if (settings.Has("until") && settings.Text("until").empty())
    return settings.Refuse("until", "the sweep's id is empty");
  ASSIGN_OR_RETURN(const AgentOptions options, ReadOptions(settings, limits));
  const Fd program_in_use = HoldBundle();
  // Threads and processes that start from here on inherit it.
  if (limits.niceness > 0) setpriority(PRIO_PROCESS, 0, limits.niceness);
  RETURN_IF_ERROR(join ? ServeFleet(*join, options, settings.Text("until"))
                       : ServeCommand(options));
  return 0;
}

}  // namespace

Verb AgentVerb() {
  std::vector<Setting> settings = {
      {"data", kValue, "DIR", "Where to keep caches [REPRISE_HOME/agent]"},
      {"name", kValue, "NAME", "For reports [the host's name]"},
      {"until", kValue, "ID", "End once this sweep has ended"},
      kLogFormat};
  settings.append_range(AgentSettings());
  settings.push_back(
      {"stdio", kSwitch, "",
       "For --ssh: serve the command at the other end of stdin and stdout"});
  return {.name = "agent",
          .summary = "Lend this machine to a fleet",
          .examples =
              "  REPRISE_JOIN=... reprise agent\n"
              "  reprise agent --slots 4 --nice 19 --back-off --leave-after 1h "
              "   on a shared server\n"
              "  reprise agent --until 7k3mqa                                  "
              "   in a CI job",
          .settings = std::move(settings),
          .run = Work};
}

}  // namespace reprise
