#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/git.h"
#include "common/config/settings.h"
#include "proto/spec.pb.h"

namespace reprise {

// Empty if it is to be detected.
absl::StatusOr<std::string> ChosenRunner(const Settings& settings);

// Sets the execution's runner, and its suites unless that is pytest or a plain
// command: from `runner`, from [[suites]], or from what the work tree holds
// where `operands` lead. It takes `command` if that is a JUnit suite's.
absl::Status ReadSuites(const Settings& settings,
                        const UserRepository& repository,
                        const std::vector<std::string>& operands,
                        std::vector<std::string>& command,
                        pb::Execution& execution);

}  // namespace reprise
