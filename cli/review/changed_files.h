#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/git.h"
#include "review/scan/scan.h"

namespace reprise {

// The regular files that may differ between the commits `base` and `head`, in
// the order of their paths, if they are `wanted`. No `head` means the work tree
// with its `untracked` files. A renamed file is one removed and one added. The
// user's diff settings and attributes have no say.
absl::StatusOr<std::vector<scan::FileChange>> ReadChangedFiles(
    const UserRepository& repository, const Oid& base,
    const std::optional<Oid>& head, const std::vector<std::string>& untracked,
    const std::function<bool(const std::string&)>& wanted);

}  // namespace reprise
