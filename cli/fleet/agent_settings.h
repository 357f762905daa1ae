#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/config/settings.h"

namespace reprise {

// The settings of `reprise agent` that `fleet up` passes on.
std::vector<Setting> AgentSettings();

struct AgentLimits {
  uint32_t slots = 0;  // Zero: not given.
  int niceness = 0;
  uint64_t run_memory_bytes = 0;
  uint64_t cache_bytes = 0;
  double idle_seconds = 0;
};

// Checks all of those that do not depend on the agent's machine.
absl::StatusOr<AgentLimits> ReadAgentLimits(const Settings& settings);

// Those that were given, as flags.
std::vector<std::string> AgentFlags(const Settings& settings);

}  // namespace reprise
