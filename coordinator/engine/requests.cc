#include <spdlog/spdlog.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/engine/engine.h"
#include "coordinator/engine/planning.h"
#include "coordinator/engine/recall.h"
#include "coordinator/store/tokens.h"

namespace reprise {
namespace {

// Without the characters that look alike.
constexpr absl::string_view kIdAlphabet = "23456789abcdefghjkmnpqrstuvwxyz";
constexpr size_t kIdLength = 6;

const char* KindOf(const pb::SweepSpec& spec) {
  if (spec.has_gate()) return "gate";
  if (spec.has_explain()) return "explain";
  if (spec.has_bisect()) return "bisect";
  return spec.has_calibration() ? "calibration" : "sweep";
}

pb::Summary SummaryOf(const pb::SweepSpec& spec, absl::Time created) {
  const pb::Execution& execution = spec.execution();
  pb::Summary summary;
  summary.set_kind(KindOf(spec));
  summary.set_commit(
      absl::BytesToHexString(execution.arms().rbegin()->source().commit()));
  if (!spec.schedule().empty()) summary.set_schedule(spec.schedule());
  summary.set_project(execution.project());
  summary.set_created(Timestamp(created));
  summary.set_seed(execution.seed());
  for (const pb::Arm& arm : execution.arms()) {
    if (!arm.probe()) summary.add_arms(arm.label());
  }
  return summary;
}

// What a retry must have in common with the sweep whose verdict it gets.
std::string Essence(const pb::SweepSpec& spec) {
  pb::SweepSpec essence = spec;
  pb::Execution& execution = *essence.mutable_execution();

  for (pb::Arm& arm : *execution.mutable_arms()) {
    const std::string tree = arm.source().tree();
    arm.clear_source();
    arm.set_label(absl::BytesToHexString(tree));
  }
  execution.clear_seed();
  execution.clear_checkout();
  essence.clear_priority();
  essence.clear_notes();
  return essence.SerializeAsString();
}

}  // namespace

absl::StatusOr<SweepId> Engine::UnusedId() {
  while (true) {
    SweepId id = RandomBytes(kIdLength);
    for (char& c : id)
      c = kIdAlphabet[static_cast<unsigned char>(c) % kIdAlphabet.size()];
    ASSIGN_OR_RETURN(const auto head, store_->Find(id));
    if (!head) return id;
  }
}

absl::StatusOr<SweepId> Engine::Submit(const pb::Token& token,
                                       pb::SweepSpec spec) {
  spec.mutable_execution()->set_submitter(token.name());
  spec.set_schedule(ScheduleOf(token));
  RETURN_IF_ERROR(Validate(spec));
  RETURN_IF_ERROR(MakeStrategy(spec).status());
  if (spec.has_preview() && !options_.embedded) {
    return absl::InvalidArgumentError("a dry run is not for a fleet");
  }
  if (!spec.key().empty() && !spec.has_preview()) {
    // The same key with other trees or tests is another sweep.
    spec.set_key(KeyOf({Essence(spec)}));
    ASSIGN_OR_RETURN(const std::optional<SweepId> earlier,
                     store_->FindByKey(spec));
    if (earlier) return *earlier;
  }
  ASSIGN_OR_RETURN(SweepId id, UnusedId());
  const absl::Time now = absl::Now();
  pb::Summary summary = SummaryOf(spec, now);
  std::optional<SweepClaim> claim;
  SweepNumber number = 0;
  if (!spec.has_preview()) {
    ASSIGN_OR_RETURN(claim, SweepClaim::Take(options_.data, id));
    if (!claim)
      return absl::AbortedError("another command took the same id: try again");
    absl::Cleanup erase = [&claim] { claim->Release(); };
    if (!options_.embedded)
      RETURN_IF_ERROR(claim->SaveEnvironment(spec.execution()));
    ASSIGN_OR_RETURN(
        number, store_->AddSweep(id, spec, summary, absl::ToUnixSeconds(now)));
    std::move(erase).Cancel();
  }
  ASSIGN_OR_RETURN(auto sweep, Sweep::Make(*store_, id, number, std::move(spec),
                                           std::move(summary)));
  RETURN_IF_ERROR(Activate(id, std::move(sweep), std::move(claim)));
  LogEvent("sweep_submitted", "sweep {sweep} submitted by {token}",
           {{"sweep", id}, {"token", token.name()}});
  Advance(id);
  return id;
}

absl::StatusOr<Store::Head> Engine::Visible(const pb::Token& token,
                                            const SweepId& id) {
  ASSIGN_OR_RETURN(std::optional<Store::Head> head, store_->Find(id));
  if (!head || !MaySee(token, head->summary.project())) {
    return Problem("there is no sweep " + id, "",
                   "see the ids with `reprise list`",
                   absl::StatusCode::kNotFound);
  }
  if (!head->running || active_.contains(id) || ending_.contains(id))
    return *head;
  RETURN_IF_ERROR(Adopt(id));
  ASSIGN_OR_RETURN(const std::optional<Store::Head> adopted, store_->Find(id));
  return adopted.value_or(*head);
}

pb::Progress Engine::ProgressOf(const SweepId& id) const {
  pb::Progress progress;
  if (const auto active = active_.find(id); active != active_.end()) {
    progress =
        active->second.sweep->Progress(Clock::now(), scheduler_.Status(id));
  } else if (!ending_.contains(id)) {
    progress = SweepClaim::Published(options_.data, id);
    if (progress.ByteSizeLong() == 0)
      progress.set_activity("another command is running the sweep");
  }
  if (!store_status_.ok())
    progress.set_activity("waiting until the coordinator can write to disk");
  return progress;
}

absl::StatusOr<pb::Update> Engine::Poll(const pb::Token& token,
                                        const SweepId& id) {
  pb::Update update;
  if (unstored_.contains(id)) {
    *update.mutable_report() = unstored_.at(id);
    return update;
  }
  if (!options_.embedded || !(active_.contains(id) || ending_.contains(id))) {
    ASSIGN_OR_RETURN(const Store::Head head, Visible(token, id));
    if (!head.running) {
      ASSIGN_OR_RETURN(*update.mutable_report(),
                       store_->LoadReport(head.number));
      return update;
    }
  }
  *update.mutable_progress() = ProgressOf(id);
  return update;
}

absl::StatusOr<pb::Report> Engine::Show(const pb::Token& token,
                                        const SweepId& id) {
  Flush();
  ASSIGN_OR_RETURN(const Store::Head head, Visible(token, id));
  if (!head.running) return store_->LoadReport(head.number);
  if (active_.contains(id))
    return active_.at(id).sweep->Report(pb::Summary::running, {});
  ASSIGN_OR_RETURN(const auto sweep, Sweep::Load(*store_, id, head));
  return sweep->Report(pb::Summary::running, {});
}

absl::StatusOr<Sweep*> Engine::Look(const pb::Token& token, const SweepId& id) {
  ASSIGN_OR_RETURN(const Store::Head head, Visible(token, id));
  if (active_.contains(id)) return active_.at(id).sweep.get();
  if (!looked_ || looked_->number() != head.number || !looked_whole_) {
    looked_.reset();
    ASSIGN_OR_RETURN(looked_, Sweep::Load(*store_, id, head));
  }
  looked_whole_ = !head.running;
  looked_at_ = Clock::now();
  return looked_.get();
}

absl::StatusOr<pb::RunSeries> Engine::Series(const pb::Token& token,
                                             const pb::RunName& name) {
  ASSIGN_OR_RETURN(const Sweep* const sweep, Look(token, name.sweep()));
  return sweep->results() == nullptr ? pb::RunSeries()
                                     : SeriesOf(*sweep->results(), name.test());
}

absl::StatusOr<pb::Recollection> Engine::Recall(const pb::Token& token,
                                                const pb::RunName& name) {
  ASSIGN_OR_RETURN(Sweep* const sweep, Look(token, name.sweep()));
  ASSIGN_OR_RETURN(pb::Recollection found, RecallRun(*sweep, name));
  for (pb::Variable& variable :
       *found.mutable_lease()->mutable_execution()->mutable_environment())
    variable.clear_value();
  return found;
}

absl::StatusOr<pb::Execution> Engine::StoredExecution(const pb::Token& token,
                                                      const SweepId& id) {
  ASSIGN_OR_RETURN(Sweep* const sweep, Look(token, id));
  return sweep->spec().execution();
}

pb::Activity Engine::Counters() const {
  pb::Activity activity = activity_;
  activity.set_lost_leases(scheduler_.lost_leases());
  return activity;
}

absl::StatusOr<pb::SweepList> Engine::List(const pb::Token& token,
                                           uint32_t limit) {
  return store_->List(limit, [&](const std::string& project) {
    return MaySee(token, project);
  });
}

absl::Status Engine::Cancel(const pb::Token& token, const SweepId& id) {
  if (!options_.embedded || !active_.contains(id)) {
    ASSIGN_OR_RETURN(const Store::Head head, Visible(token, id));
    if (head.submitter != token.name()) {
      return Problem("cannot cancel the sweep " + id,
                     "the token " + head.submitter + " submitted it",
                     "use that token, or revoke it",
                     absl::StatusCode::kPermissionDenied);
    }
    if (!head.running || ending_.contains(id)) return absl::OkStatus();
    if (!active_.contains(id))
      return SweepClaim::AskToCancel(options_.data, id);
  }
  End(id, pb::Summary::cancelled);
  Flush();
  return absl::OkStatus();
}

pb::FleetStatus Engine::Fleet(const pb::Token& token) {
  pb::FleetStatus fleet;
  for (const auto& [id, member] : roster_.members()) {
    const Scheduler::AgentStatus status = scheduler_.Status(Clock::now(), id);
    pb::FleetStatus::Agent& agent = *fleet.add_agents();
    agent.set_name(member.name);
    *agent.mutable_labels() = member.token.labels();
    agent.set_slots(member.slots);
    agent.set_busy(status.busy);
    agent.set_state("ready");
    if (member.heartbeat.capacity() < member.slots)
      agent.set_state("backing off");
    if (status.set_aside) agent.set_state("set aside");
    if (member.heartbeat.draining()) agent.set_state("draining");
    if (!member.port) agent.set_state("disconnected");
  }
  for (const auto& [id, active] : active_) {
    const pb::SweepSpec& spec = active.sweep->spec();
    if (!MaySee(token, spec.execution().project())) continue;
    pb::FleetStatus::Sweep& sweep = *fleet.add_queue();
    sweep.set_id(id);
    sweep.set_project(spec.execution().project());
    sweep.set_submitter(spec.execution().submitter());
    sweep.set_priority(spec.priority());
    sweep.set_slots(scheduler_.Status(id).leases);
    *sweep.mutable_progress() = ProgressOf(id);
  }
  return fleet;
}

}  // namespace reprise
