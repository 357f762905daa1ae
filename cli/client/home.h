#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/config/settings.h"
#include "common/rpc/join.h"

namespace reprise {

// REPRISE_HOME, or else reprise's folder in the XDG state directory.
Path HomePath();

// Makes a folder for reprise's state, and gives its real path. Only its owner
// can enter it, and git ignores it should it lie in a checkout.
absl::StatusOr<Path> OpenDataFolder(const Path& folder);

inline constexpr Setting kCoordinatorData = {
    "data", Setting::kValue, "DIR",
    "The coordinator's folder [REPRISE_HOME/coordinator]"};
Path CoordinatorFolder(const Settings& settings);

// Where `login` keeps the join string of a client, or of an agent.
Path JoinFile(bool for_agent);

// From REPRISE_JOIN, or else from that file. Nullopt if there is no fleet.
absl::StatusOr<std::optional<Join>> FindJoin(bool for_agent);

}  // namespace reprise
