#pragma once

#include <string>

#include "agent/exec/sandbox.h"
#include "agent/exec/supervisor.h"
#include "common/git/object_store.h"
#include "proto/slot.pb.h"
#include "proto/spec.pb.h"

namespace reprise {

// Whether the agent's owner has opened `path` to all runs.
bool IsOpened(const pb::SlotConfig& config, const Path& path);

// What everything in one slot needs while it works on one sweep.
struct Context {
  Supervisor& supervisor;
  const pb::SlotConfig& config;
  std::string sweep;
  pb::Execution execution;
  ObjectStore store;
  Path support;  // reprise's Python modules.
  Path scratch;

  // The name of a worktree's root: that of the user's checkout, since a project
  // may import itself by it.
  std::string TreeName() const;

  // Locally the user's own, less what belongs to reprise or git. On a remote
  // agent only the basics, with `home` as HOME.
  Environment BaseEnvironment(const Path& home) const;

  // Adds the variables that the user named.
  void AddNamedVariables(Environment& environment) const;

  // Replaces the values of those variables, which may be secrets, by their
  // names.
  std::string Redact(absl::string_view text) const;

  // Gives an error if a process that failed so may have failed by the machine's
  // doing: it is being shut down, or has run out of memory or disk.
  absl::Status CheckBlame(int exit_status, absl::string_view output) const;

  // Adds what every process may use to `grants`. Invalid if runs are not
  // confined.
  absl::StatusOr<Fd> Sandbox(Grants grants) const;
};

}  // namespace reprise
