#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/exec/supervisor.h"
#include "proto/slot.pb.h"
#include "proto/spec.pb.h"

namespace reprise {

struct Interpreter {
  Path executable;
  std::string version;  // "3.12.1"
  std::vector<Path> prefixes;
  std::vector<Path> sites;
  std::vector<std::string> packages;  // "name==version"
};

// Writes reprise's own Python modules under `data`, and gives their folder.
absl::StatusOr<Path> InstallSupport(const Path& data);

// Asks a Python about itself. `launch` gives the conditions.
absl::StatusOr<Interpreter> Describe(Supervisor& supervisor,
                                     const Path& support, const Path& python,
                                     Launch launch);

// The Python that this agent uses for `execution`. Gives kFailedPrecondition if
// it has none that fits.
absl::StatusOr<Interpreter> ChooseInterpreter(Supervisor& supervisor,
                                              const Path& support,
                                              const pb::SlotConfig& config,
                                              const pb::Execution& execution,
                                              const Environment& environment);

// Makes a virtual environment that sees all of `parent`'s packages, so that
// installing into it changes nothing else.
absl::Status MakeVirtualEnvironment(const Interpreter& parent,
                                    const Path& folder);

}  // namespace reprise
