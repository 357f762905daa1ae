#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/scheduler/scheduler.h"
#include "coordinator/store/store.h"
#include "coordinator/strategies/strategy.h"

namespace reprise {

// One sweep on its way from selectors to a report. It writes what it learns to
// the store, and knows nothing of agents' connections.
class Sweep {
 public:
  // `number` is zero for a sweep that is not stored.
  static absl::StatusOr<std::unique_ptr<Sweep>> Make(Store& store, SweepId id,
                                                     SweepNumber number,
                                                     pb::SweepSpec spec,
                                                     pb::Summary summary);
  // With all that was stored of it, but without its environment values.
  static absl::StatusOr<std::unique_ptr<Sweep>> Load(Store& store, SweepId id,
                                                     const Store::Head& head);

  SweepNumber number() const { return number_; }
  pb::SweepSpec& spec() { return spec_; }
  // Null until the tests are listed.
  const Results* results() const { return results_.get(); }
  // Its age, the first time that it is asked.
  std::optional<double> FirstWait();

  // The next stage's work; none if the sweep is over. Call it when no work is
  // outstanding. `costs` learns what earlier sweeps measured.
  absl::StatusOr<std::vector<Strip>> NextStage(
      Costs& costs, uint32_t slots,
      const std::map<std::string, AgentId>& agents);

  pb::Shard ShardOf(const Strip& strip) const;
  // For a message: "tests/test_a.py::test_b, round 3".
  std::string Describe(const Strip& strip) const;

  // What agents report. An error means that it is malformed.
  void AddAgent(AgentId agent, const std::string& name,
                const pb::LeaseEvent::Started& started);
  absl::Status AddListing(const pb::Listing& listing);
  absl::Status AddResult(Instant now, AgentId agent,
                         const Scheduler::Place& place, pb::Result result);
  void AddNote(const std::string& note);

  // Whether its time budget has run out.
  bool IsLate(Instant now) const;
  pb::Progress Progress(Instant now,
                        const Scheduler::SweepStatus& status) const;

  // All its runs must have been flushed, or their failures will have no text.
  pb::Report Report(pb::Summary::State state, const Costs& costs) const;
  void SaveCosts(const Costs& costs) const;

 private:
  Sweep(Store& store, SweepId id, SweepNumber number, pb::SweepSpec spec,
        pb::Summary summary, std::unique_ptr<Strategy> strategy);
  double AgeSeconds() const;
  void SetListing(pb::Listing listing);
  absl::Status LoadCosts(Costs& costs);
  void AddEstimate(const Costs& costs, pb::PreviewReport& preview) const;

  Store& store_;
  SweepId id_;
  SweepNumber number_;
  pb::SweepSpec spec_;
  pb::Summary summary_;
  std::unique_ptr<Strategy> strategy_;
  // Absent for a sweep that another process began, whose age the calendar
  // gives.
  std::optional<Instant> began_ = Clock::now();

  // Until the tests are known: the selectors, how many are leased, and the
  // finds.
  std::vector<std::string> selectors_;
  size_t selectors_leased_ = 0;
  pb::Listing listing_;
  std::unique_ptr<Results> results_;
  std::vector<float> past_costs_;
  uint32_t slots_ = 1;
  bool leased_ = false;

  std::map<AgentId, uint32_t> agent_numbers_;
  std::vector<pb::Participant> participants_;
  std::set<std::string> notes_;
  // Rounds of single tests: in all, and since `running_since_`.
  uint64_t done_ = 0;
  uint64_t done_here_ = 0;
  std::optional<Instant> running_since_;
};

}  // namespace reprise
