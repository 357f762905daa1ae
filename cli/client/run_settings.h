#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/git.h"
#include "common/config/settings.h"
#include "proto/spec.pb.h"

namespace reprise {

// The settings of every command that runs tests.
std::vector<Setting> RunSettings();
// Those of them that are not named here.
std::vector<Setting> RunSettingsWithout(
    std::initializer_list<absl::string_view> names);
// Those, and the ones for comparing two trees.
std::vector<Setting> SweepSettings();

// The user's Python, for a project at `root` and a command given in `here`.
std::optional<Path> FindPython(const Settings& settings, const Path& root,
                               const Path& here);

// The parts of a specification that need no repository: timeout, seed,
// environment, and how the sweep is scheduled.
absl::Status ReadRunSettings(const Settings& settings, bool remote,
                             pb::SweepSpec& spec);

// The runner, its arguments, the Python and the project. `command` is empty for
// a test runner, which `operands` may help to detect.
absl::Status ReadRunner(const Settings& settings,
                        const UserRepository& repository,
                        std::vector<std::string> command, bool remote,
                        pb::Execution& execution,
                        const std::vector<std::string>& operands = {});

}  // namespace reprise
