#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/rpc/join.h"
#include "coordinator/nightly/clone.h"
#include "coordinator/services/hub.h"
#include "coordinator/store/tokens.h"
#include "proto/schedule.pb.h"

namespace reprise {

// Starts a schedule's sweeps and waits for them. Since only the client can make
// snapshots, it runs this program as one, in the schedule's clone.
class Launcher {
 public:
  // `self` leads to this coordinator, and has no secret.
  Launcher(Hub& hub, Tokens& tokens, Join self,
           const pb::StoredSchedule& record, std::stop_token stop);

  // Submits with a token that lasts no longer than this call, and gives the
  // sweep's id. With the same `key` and words, it is the same sweep.
  absl::StatusOr<std::string> Submit(const Clone& clone, const std::string& key,
                                     std::vector<std::string> words);

  // The report of a sweep that finishes. One that waits for longer than the
  // schedule's patience is cancelled.
  absl::StatusOr<pb::Report> Await(const std::string& sweep);

  // Ends whatever the schedule has running.
  void CancelAll();

 private:
  // What the program prints for `words`. It sees none of the coordinator's
  // variables or git settings, and no program but git and git-lfs.
  absl::StatusOr<std::string> Ask(const Clone& clone,
                                  std::vector<std::string> words,
                                  const std::string& join) const;

  Hub& hub_;
  Tokens& tokens_;
  Join self_;
  pb::Token token_;
  double patience_seconds_;
  std::stop_token stop_;
};

}  // namespace reprise
