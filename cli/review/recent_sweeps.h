#pragma once

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "cli/client/client.h"

namespace reprise {

// Visits the reports of up to `most` of a project's finished comparisons, the
// newest first, until `visit` gives false.
absl::Status VisitRecentSweeps(
    Client& client, const std::string& project, size_t most,
    const std::function<bool(const pb::Report&)>& visit);

}  // namespace reprise
