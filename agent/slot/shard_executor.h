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
  // These give one result after another to `deliver`, until that is false.
  using Deliver = std::function<absl::StatusOr<bool>(pb::Result)>;
  absl::Status RunRound(const pb::Shard& shard, uint32_t number,
                        const Round& round, const Deliver& deliver);
  absl::Status RunShuffled(const pb::Shard& shard, Arms arms, uint32_t number,
                           const Round& round, const Deliver& deliver);
  absl::StatusOr<pb::Run> RunOnce(const pb::Shard& shard, const pb::Test& test,
                                  uint32_t arm, uint32_t number,
                                  const Round& round);
  absl::StatusOr<std::vector<pb::Run>> RunTogether(
      std::span<const pb::Test> tests, uint32_t arm);
  // Adds what the runner does not know, and takes out what must not leave.
  absl::Status Complete(const pb::Test& test, bool crowded, pb::Run& run);
  double Lap();

  Workspace workspace_;
  std::unique_ptr<Runner> runner_;
  // Held during a shard.
  Fd core_;
  Fd turn_;
  Instant mark_;
  bool described_ = false;
  // The fingerprints whose output the present shard has sent.
  std::set<uint64_t> sent_;
};

}  // namespace reprise
