#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "coordinator/engine/roster.h"
#include "coordinator/engine/sweep.h"
#include "coordinator/store/claim.h"
#include "coordinator/store/store.h"

namespace reprise {

// Runs sweeps: it passes agents' news to the scheduler and the sweeps, keeps
// the results, and carries out what the scheduler decides. Call it from one
// thread. engine.cc has the life of a sweep, agents.cc the agents' side, and
// requests.cc the clients'.
class Engine {
 public:
  struct Options {
    Path data;
    // It serves one command. Other commands may share `data`, each with its own
    // sweeps, and none is resumed.
    bool embedded = false;
    Retention retention;
    // Called whenever a sweep's report has become available.
    std::function<void()> on_report = [] {};
  };

  static absl::StatusOr<std::unique_ptr<Engine>> Open(Options options);
  ~Engine();

  // Call it after each batch of other calls, and several times a second.
  void Settle();

  // Clients. The role of `token` has been checked; its projects have not.
  absl::StatusOr<SweepId> Submit(const pb::Token& token, pb::SweepSpec spec);
  // The report of a sweep that has ended, or else its progress.
  absl::StatusOr<pb::Update> Poll(const pb::Token& token, const SweepId& id);
  absl::StatusOr<pb::Report> Show(const pb::Token& token, const SweepId& id);
  absl::StatusOr<pb::SweepList> List(const pb::Token& token, uint32_t limit);
  absl::Status Cancel(const pb::Token& token, const SweepId& id);
  pb::FleetStatus Fleet(const pb::Token& token);
  pb::Activity Counters() const;
  absl::StatusOr<pb::RunSeries> Series(const pb::Token& token,
                                       const pb::RunName& name);
  // The execution has no environment values.
  absl::StatusOr<pb::Recollection> Recall(const pb::Token& token,
                                          const pb::RunName& name);
  absl::StatusOr<pb::Execution> StoredExecution(const pb::Token& token,
                                                const SweepId& id);

  // Agents.
  void Receive(const std::shared_ptr<AgentPort>& port, const pb::Token& token,
               pb::FromAgent message);
  void Disconnect(const AgentPort* port);
  // The execution of a sweep of which an agent with this token holds a lease.
  absl::StatusOr<pb::Execution> LeasedExecution(const pb::Token& token,
                                                const SweepId& id);
  // Drops the agents of tokens that are no longer live, and cancels the sweeps
  // of those that were revoked.
  void Enforce(const pb::TokenList& tokens);

  // Ends a sweep without a verdict.
  void Fail(const SweepId& id, absl::string_view why);

 private:
  struct Active {
    std::unique_ptr<Sweep> sweep;
    std::optional<SweepClaim> claim;
    Fd objects_in_use;
    bool curtailed = false;
    // Its next stage depends on which agents there are.
    bool awaits_agents = false;
  };
  // A sweep that has ended, until its report is on disk.
  struct Ending {
    Active active;
    pb::Summary::State state;
    std::optional<std::string> error;
    Costs costs;
    bool queued = false;  // Its report is with the store.
  };

  Engine(Options options, std::unique_ptr<Store> store);
  absl::Status AdoptOrphans();
  absl::Status Adopt(const SweepId& id);
  absl::Status Activate(const SweepId& id, std::unique_ptr<Sweep> sweep,
                        std::optional<SweepClaim> claim);
  void Advance(const SweepId& id);
  void End(const SweepId& id, pb::Summary::State state,
           std::optional<std::string> error = {});
  void Perform(Scheduler::Action action);
  void Flush();
  absl::Status StoreReports();
  void KeepHouse(Instant now);

  void Handle(AgentId agent, pb::LeaseEvent event);
  void HandleEnd(AgentId agent, LeaseId lease,
                 const pb::LeaseEvent::Ended& ended);

  absl::StatusOr<Store::Head> Visible(const pb::Token& token,
                                      const SweepId& id);
  // Valid until the next call of the engine.
  absl::StatusOr<Sweep*> Look(const pb::Token& token, const SweepId& id);
  absl::StatusOr<SweepId> UnusedId();
  pb::Progress ProgressOf(const SweepId& id) const;

  Options options_;
  std::unique_ptr<Store> store_;
  Scheduler scheduler_;
  Roster roster_;
  std::map<SweepId, Active> active_;
  std::map<SweepId, Ending> ending_;
  // Reports that are not in the store, for an embedded engine's one command.
  std::map<SweepId, pb::Report> unstored_;
  // The stored sweep that was last looked into, for the next question about it.
  std::unique_ptr<Sweep> looked_;
  bool looked_whole_ = false;
  Instant looked_at_;
  pb::Activity activity_;
  absl::Status store_status_;
  Instant agents_back_;
  Instant flushed_;
  Instant housekept_;
  Instant prune_at_;
};

}  // namespace reprise
