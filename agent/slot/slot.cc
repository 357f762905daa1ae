#include "agent/slot/slot.h"

#include <sys/stat.h>

#include <csignal>

#include "agent/slot/messages.h"
#include "agent/slot/shard_executor.h"
#include "agent/workspace/scratch.h"
#include "common/base/cache.h"
#include "common/base/status.h"
#include "proto/service.pb.h"

namespace reprise {
namespace {

class Slot {
 public:
  Slot(MessageStream& agent, pb::SlotConfig config)
      : agent_(agent),
        config_(std::move(config)),
        supervisor_(STDIN_FILENO, config_.run_memory_bytes()) {}

  // False once the agent has gone.
  bool Serve(const pb::Lease& lease) {
    const auto emit = [&](pb::LeaseEvent event) {
      event.set_lease(lease.id());
      return agent_.Write(event) ? absl::OkStatus()
                                 : absl::CancelledError("the agent has gone");
    };
    absl::StatusOr<pb::Listing> listing = Execute(lease, emit);
    pb::LeaseEvent event;
    if (listing.ok()) {
      *event.mutable_ended()->mutable_listing() = *std::move(listing);
    } else {
      executor_.reset();
      if (absl::IsCancelled(listing.status())) return false;
      // The objects are then fetched again.
      if (absl::IsDataLoss(listing.status())) {
        DiscardCacheEntry(store_);
        listing = Problem(
            "the cache of git objects was damaged, and has been emptied",
            listing.status().message(), "run the command again",
            absl::StatusCode::kDataLoss);
      }
      *event.mutable_ended()->mutable_fault() = ToFault(listing.status());
    }
    return emit(std::move(event)).ok();
  }

 private:
  absl::StatusOr<pb::Listing> Execute(const pb::Lease& lease,
                                      const ShardExecutor::Emit& emit) {
    if (lease.has_execution()) {
      executor_.reset();
      if (!scratch_) {
        const Path usual = ScratchRootPath();
        ASSIGN_OR_RETURN(Scratch scratch,
                         Scratch::Make(IsOpened(config_, usual)
                                           ? Path(config_.data()) / "tmp"
                                           : usual));
        scratch_.emplace(std::move(scratch));
      }
      store_ = ObjectStorePath(config_.data(), lease.execution().project());
      ASSIGN_OR_RETURN(ObjectStore store, ObjectStore::Open(store_));
      ASSIGN_OR_RETURN(const Path support, InstallSupport(config_.data()));
      ASSIGN_OR_RETURN(executor_,
                       ShardExecutor::Make({supervisor_, config_, lease.sweep(),
                                            lease.execution(), std::move(store),
                                            support, scratch_->path()}));
    }
    if (!executor_)
      return absl::InternalError("a lease came without its execution");
    absl::StatusOr<pb::Listing> listing =
        executor_->Execute(lease.shard(), emit);
    if (listing.ok()) return listing;
    return absl::Status(
        listing.status().code(),
        executor_->context().Redact(listing.status().message()));
  }

  MessageStream& agent_;
  pb::SlotConfig config_;
  Supervisor supervisor_;
  std::optional<Scratch> scratch_;
  Path store_;
  std::unique_ptr<ShardExecutor> executor_;
};

}  // namespace

int SlotMain() {
  // These wait until the supervisor asks, so that the slot gets to clean up.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM})
    sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);

  MessageStream agent(STDIN_FILENO);
  pb::SlotConfig config;
  if (!agent.Read(config)) return 2;
  Slot slot(agent, std::move(config));
  for (pb::Lease lease; agent.Read(lease) && slot.Serve(lease);) {
  }
  return 0;
}

}  // namespace reprise
