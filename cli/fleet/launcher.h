#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/fleet/agent_settings.h"
#include "common/rpc/join.h"

// Starting and stopping a standing coordinator's agents with another tool. Each
// function says on stdout what it did, and gives the exit status.

namespace reprise {

// The agents of one `fleet up`, or of several with the same name.
struct AgentGroup {
  std::string name;
  // Words for ssh, sbatch, scancel or kubectl.
  std::vector<std::string> options;
  // Print what would be sent, which holds no secret, and do nothing.
  bool dry_run = false;

  // For ssh.
  std::vector<std::string> hosts;
  // For clusters.
  uint32_t count = 1;
  std::string image;

  AgentLimits limits;
  std::vector<std::string> flags;
  // An agent's. Empty in a dry run, and for stopping.
  Join join;
};

absl::StatusOr<int> SshUp(const AgentGroup& group);
absl::StatusOr<int> SshDown(const AgentGroup& group);
absl::StatusOr<int> SlurmUp(const AgentGroup& group);
absl::StatusOr<int> SlurmDown(const AgentGroup& group);
absl::StatusOr<int> KubernetesUp(const AgentGroup& group);
absl::StatusOr<int> KubernetesDown(const AgentGroup& group);

// Runs a cluster's tool with the group's options after `words`, and gives its
// output. An error says what could not be done, in the tool's own words.
absl::StatusOr<std::string> AskCluster(const AgentGroup& group,
                                       std::vector<std::string> words,
                                       absl::string_view input = "");

}  // namespace reprise
