#pragma once

#include <functional>
#include <memory>

#include "agent/runners/runner.h"
#include "agent/workspace/workspace.h"
#include "proto/run.pb.h"

namespace reprise {

// Carries out the shards of one sweep on one slot.
class ShardExecutor {
 public:
  using Emit = std::function<absl::Status(pb::LeaseEvent)>;

  static absl::StatusOr<std::unique_ptr<ShardExecutor>> Make(Context context);

  const Context& context() const { return workspace_.context(); }

  // Emits `started` and the results, and gives the listing if the shard asks
  // for one. After an error the executor must not be used again.
  absl::StatusOr<pb::Listing> Execute(const pb::Shard& shard, const Emit& emit);

 private:
  explicit ShardExecutor(Context context) : workspace_(std::move(context)) {}
  absl::Status WaitForTurn(const pb::Shard& shard);
  pb::LeaseEvent Started(Arms arms);
  absl::Status RunRounds(const pb::Shard& shard, Arms arms, const Emit& emit);
  absl::StatusOr<pb::Run> RunOnce(const pb::Test& test, uint32_t arm,
                                  const Round& round);

  Workspace workspace_;
  std::unique_ptr<Runner> runner_;
  // Held during a shard.
  Fd core_;
  Fd turn_;
  bool described_ = false;
  // The fingerprints whose output the present shard has sent.
  std::set<uint64_t> sent_;
};

}  // namespace reprise
