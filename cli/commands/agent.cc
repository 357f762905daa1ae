#include "agent/agent.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/limits.h"
#include "common/base/text.h"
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

absl::StatusOr<AgentOptions> ReadOptions(const Settings& settings) {
  AgentOptions options{.back_off = settings.Has("back-off")};
  pb::SlotConfig& slots = options.slots;
  ASSIGN_OR_RETURN(const int64_t count,
                   settings.Integer("slots", AvailableCpus(), 1, kMaxSlots));
  ASSIGN_OR_RETURN(const uint64_t memory, settings.Bytes("run-memory", 0));
  ASSIGN_OR_RETURN(options.cache_bytes,
                   settings.Bytes("cache-size", kDefaultCacheBytes));
  ASSIGN_OR_RETURN(options.idle_seconds,
                   settings.Seconds("leave-after", 0, kMaxSeconds));
  RETURN_IF_ERROR(
      ReadFolders(settings, "allow-read", *slots.mutable_allow_read()));
  RETURN_IF_ERROR(
      ReadFolders(settings, "allow-write", *slots.mutable_allow_write()));
  for (const std::string& name : settings.List("env")) {
    if (name.find('=') != std::string::npos) {
      return settings.Refuse(
          "env", "give only the name, and set the variable for the agent");
    }
    slots.add_pass_environment(name);
  }
  slots.set_slots(count);
  slots.set_run_memory_bytes(memory);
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

absl::StatusOr<int> Work(Invocation& invocation) {
  ASSIGN_OR_RETURN(const std::optional<Join> join,
                   FindJoin(/*for_agent=*/true));
  EraseEnv("REPRISE_JOIN");
  if (!join) {
    return Problem("the agent has no join string", "",
                   "get one from `reprise token create --role agent`, and put "
                   "it in REPRISE_JOIN or "
                   "give it to `reprise login`");
  }
  ASSIGN_OR_RETURN(const int64_t niceness,
                   invocation.settings.Integer("nice", 0, 0, 19));
  ASSIGN_OR_RETURN(const AgentOptions options,
                   ReadOptions(invocation.settings));
  // Threads and processes that start from here on inherit it.
  if (niceness > 0) setpriority(PRIO_PROCESS, 0, static_cast<int>(niceness));
  SetLogLevel("info");
  spdlog::info("{} for {}; runs are {}", Plural(options.slots.slots(), "slot"),
               join->address,
               options.slots.confined() ? "confined" : "NOT confined");
  Agent agent(Connection::Dial(*join), options);
  const OnInterrupt on_interrupt([&] {
    if (Interrupts() > 1) return agent.Stop();
    spdlog::info("finishing the work in hand; a second signal stops at once");
    agent.Drain();
  });
  RETURN_IF_ERROR(agent.Run());
  return 0;
}

}  // namespace

Verb AgentVerb() {
  return {
      .name = "agent",
      .summary = "Lend this machine to a fleet",
      .examples =
          "  REPRISE_JOIN=... reprise agent\n"
          "  reprise agent --slots 4 --nice 19 --back-off --leave-after 1h    "
          "on a shared server",
      .settings =
          {{"data", kValue, "DIR", "Where to keep caches [REPRISE_HOME/agent]"},
           {"slots", kValue, "N", "Runs at a time [the CPUs available]"},
           {"name", kValue, "NAME", "For reports [the host's name]"},
           {"nice", kValue, "N", "Run at this niceness, up to 19"},
           {"run-memory", kValue, "SIZE",
            "Give back a sweep whose runs need more than this"},
           {"cache-size", kValue, "SIZE", "Keep caches below this [20G]"},
           {"back-off", kSwitch, "",
            "Use only the CPUs that other people leave free"},
           {"leave-after", kValue, "TIME", "End after this long without work"},
           {"allow-read", kList, "DIR",
            "A folder that runs may also read; repeatable"},
           {"allow-write", kList, "DIR",
            "A folder that runs may also write; repeatable"},
           {"env", kList, "NAME",
            "A variable of the agent's that runs get too; repeatable"},
           {"unconfined", kSwitch, "",
            "Let submitted code do all that this account can"}},
      .run = Work};
}

}  // namespace reprise
