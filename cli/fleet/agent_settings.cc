#include "cli/fleet/agent_settings.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/cache.h"
#include "common/base/limits.h"
#include "common/base/status.h"

namespace reprise {

std::vector<Setting> AgentSettings() {
  using enum Setting::Shape;
  return {{"slots", kValue, "N", "Runs at a time [the CPUs available]"},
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
           "Let submitted code do all that this account can"}};
}

absl::StatusOr<AgentLimits> ReadAgentLimits(const Settings& settings) {
  AgentLimits limits;
  ASSIGN_OR_RETURN(limits.slots, settings.Integer("slots", 0, 1, kMaxSlots));
  ASSIGN_OR_RETURN(const int64_t niceness, settings.Integer("nice", 0, 0, 19));
  limits.niceness = static_cast<int>(niceness);
  ASSIGN_OR_RETURN(limits.run_memory_bytes, settings.Bytes("run-memory", 0));
  ASSIGN_OR_RETURN(limits.cache_bytes,
                   settings.Bytes("cache-size", kDefaultCacheBytes));
  ASSIGN_OR_RETURN(limits.idle_seconds,
                   settings.Seconds("leave-after", 0, kMaxSeconds));
  for (const std::string& name : settings.List("env")) {
    if (absl::StrContains(name, '=')) {
      return settings.Refuse(
          "env", "give only the name, and set the variable for the agent");
    }
  }
  return limits;
}

std::vector<std::string> AgentFlags(const Settings& settings) {
  std::vector<std::string> flags;
  for (const Setting& setting : AgentSettings()) {
    if (!settings.Has(setting.name)) continue;
    if (setting.shape == Setting::kSwitch) {
      flags.push_back(absl::StrCat("--", setting.name));
      continue;
    }
    for (const std::string& value : settings.List(setting.name))
      flags.push_back(absl::StrCat("--", setting.name, "=", value));
  }
  return flags;
}

}  // namespace reprise
