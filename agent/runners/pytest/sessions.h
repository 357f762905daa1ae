#pragma once

#include <map>
#include <string>

#include "agent/runners/pytest/interpreters.h"

namespace reprise {

// Starts pytest sessions on a round's interpreters. The files of one folder
// share a session, since they have the same root, settings and conftest files.
class Sessions {
 public:
  explicit Sessions(Workspace& workspace)
      : workspace_(workspace), interpreters_(workspace) {}

  Interpreters& interpreters() { return interpreters_; }

  void BeginRound(uint32_t seed, Arms arms);

  // A request with a seed of its own within the round.
  pb::PytestRequest NewRequest(pb::PytestRequest::Action action, uint32_t arm,
                               const std::string& subject) const;

  // Adds the command line with which pytest would be started for `selector`, a
  // path or id relative to the root. Empty: for what it runs by default.
  void AddCommandLine(uint32_t arm, const std::string& selector,
                      pb::PytestRequest& request) const;

  // Adds a further selector to that command line.
  void AddSelector(uint32_t arm, const std::string& selector,
                   pb::PytestRequest& request) const;

  // Makes a session for `file` the arm's innermost process. Gives nothing if
  // one is there already, and otherwise how starting it went.
  absl::StatusOr<std::optional<Answer>> Open(uint32_t arm,
                                             const std::string& file,
                                             const Preload& preload = {});

  // Clears what a session or a collection left in the stage, and gives the
  // reason why runs cannot be forked from it. Empty if they can.
  absl::StatusOr<std::string> Inspect(uint32_t arm, const Answer& answer);

  // Ends the arm's processes above `depth`, and clears what they leave.
  absl::Status Close(uint32_t arm, uint32_t depth = 0);

 private:
  bool IsOpen(uint32_t arm, const std::string& file) const;

  Workspace& workspace_;
  Interpreters interpreters_;
  uint32_t seed_ = 1;
  std::map<uint32_t, std::string> folders_;
};

}  // namespace reprise
