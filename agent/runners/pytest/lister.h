#pragma once

#include <span>
#include <string>

#include "agent/runners/pytest/sessions.h"

namespace reprise {

// The tests that `selectors` name in any of `arms`. Each file is collected by
// itself, as it will be for its runs.
absl::StatusOr<pb::Listing> ListPytest(Workspace& workspace, Sessions& sessions,
                                       std::span<const std::string> selectors,
                                       Arms arms);

}  // namespace reprise
