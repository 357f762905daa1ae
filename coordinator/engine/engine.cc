#include "coordinator/engine/engine.h"

#include <spdlog/spdlog.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/cache.h"
#include "common/base/digest.h"
#include "common/base/exit_status.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/object_store.h"

namespace reprise {
namespace {

using std::chrono::milliseconds;

// Results wait this long for company, since each commit costs a sync.
constexpr milliseconds kFlushPeriod(200);
constexpr milliseconds kHousekeepingPeriod(200);
constexpr std::chrono::minutes kPrunePeriod(1);
// How long a fleet waits for a passing fault, such as a full disk, to pass.
constexpr std::chrono::minutes kPatience(10);

void Observe(double seconds, pb::Activity::Latency& latency) {
  constexpr double kBounds[] = {0.001, 0.005, 0.025, 0.1, 0.5, 2, 10, 60, 600};
  latency.mutable_bounds()->Assign(std::begin(kBounds), std::end(kBounds));
  latency.mutable_counts()->Resize(std::size(kBounds), 0);
  for (int i = 0; i < latency.bounds_size(); ++i)
    latency.set_counts(i, latency.counts(i) + (seconds <= kBounds[i] ? 1 : 0));
  latency.set_count(latency.count() + 1);
  latency.set_sum(latency.sum() + seconds);
}

}  // namespace

Engine::Engine(Options options, std::unique_ptr<Store> store)
    : options_(std::move(options)),
      store_(std::move(store)),
      scheduler_(DigestPrefix(RandomBytes(8)) / 2 + 1) {}

Engine::~Engine() { Flush(); }

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(Options options) {
  ASSIGN_OR_RETURN(auto store, Store::Open(options.data));
  std::unique_ptr<Engine> engine(
      new Engine(std::move(options), std::move(store)));
  RETURN_IF_ERROR(engine->AdoptOrphans());
  return engine;
}

absl::Status Engine::AdoptOrphans() {
  ASSIGN_OR_RETURN(std::vector<SweepId> running, store_->Running());
  // A kill may have left the claim of a sweep that has ended.
  if (!options_.embedded)
    std::ranges::copy(SweepClaim::All(options_.data),
                      std::back_inserter(running));
  if (!running.empty()) agents_back_ = Clock::now() + Scheduler::kLease;
  for (const SweepId& id : running) RETURN_IF_ERROR(Adopt(id));
  return absl::OkStatus();
}

// Takes over a stored sweep whose process has gone.
absl::Status Engine::Adopt(const SweepId& id) {
  ASSIGN_OR_RETURN(std::optional<SweepClaim> claim,
                   SweepClaim::Take(options_.data, id));
  if (!claim) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<Store::Head> head, store_->Find(id));
  if (!head || !head->running) {
    claim->Release();
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(auto sweep, Sweep::Load(*store_, id, *head));
  const absl::Status restored =
      claim->RestoreEnvironment(*sweep->spec().mutable_execution());
  RETURN_IF_ERROR(Activate(id, std::move(sweep), std::move(claim)));
  if (options_.embedded) {
    active_.at(id).sweep->AddNote(
        "The command that ran this sweep was killed.");
    End(id, pb::Summary::cancelled);
    Flush();
  } else if (restored.ok()) {
    Advance(id);
  } else {
    Fail(id, restored.message());
  }
  return absl::OkStatus();
}

absl::Status Engine::Activate(const SweepId& id, std::unique_ptr<Sweep> sweep,
                              std::optional<SweepClaim> claim) {
  const pb::SweepSpec& spec = sweep->spec();
  const std::string& project = spec.execution().project();
  ASSIGN_OR_RETURN(Fd in_use,
                   ShareCacheEntry(ObjectStorePath(options_.data, project)));
  scheduler_.AddSweep(id, {spec.execution().submitter(),
                           spec.priority(),
                           project,
                           {spec.labels().begin(), spec.labels().end()},
                           options_.embedded ? Clock::duration() : kPatience});
  active_[id] = {std::move(sweep), std::move(claim), std::move(in_use)};
  return absl::OkStatus();
}

void Engine::Advance(const SweepId& id) {
  Active& active = active_.at(id);
  if (active.curtailed) return End(id, pb::Summary::finished);
  std::map<std::string, AgentId> agents;
  if (active.sweep->spec().gate().every_agent() ||
      active.sweep->spec().has_explain()) {
    for (const AgentId agent : scheduler_.FittingAgents(id))
      agents[roster_.at(agent).name] = agent;
    // After a restart the agents are still to come back.
    active.awaits_agents =
        !options_.embedded && (agents.empty() || Clock::now() < agents_back_);
    if (active.awaits_agents) return;
  }
  auto strips = active.sweep->NextStage(
      scheduler_.costs(id), scheduler_.Status(id).fitting_slots, agents);
  if (!strips.ok()) return Fail(id, strips.status().message());
  if (strips->empty()) return End(id, pb::Summary::finished);
  scheduler_.AddWork(id, *std::move(strips));
}

void Engine::Fail(const SweepId& id, absl::string_view why) {
  End(id, pb::Summary::failed, ValidUtf8(why));
}

void Engine::End(const SweepId& id, pb::Summary::State state,
                 std::optional<std::string> error) {
  auto node = active_.extract(id);
  if (!node) return;
  activity_.set_sweeps_ended(activity_.sweeps_ended() + 1);
  LogEvent("sweep_ended", "sweep {sweep} {state}",
           {{"sweep", node.key()}, {"state", pb::Summary::State_Name(state)}});
  ending_[node.key()] = {std::move(node.mapped()), state, std::move(error),
                         scheduler_.costs(node.key())};
  scheduler_.RemoveSweep(Clock::now(), node.key());
  roster_.Forget(node.key());
}

void Engine::Perform(Scheduler::Action action) {
  if (const auto* grant = std::get_if<Scheduler::Grant>(&action)) {
    if (!active_.contains(grant->sweep)) return;
    Sweep& sweep = *active_.at(grant->sweep).sweep;
    activity_.set_leases(activity_.leases() + 1);
    if (const auto waited = sweep.FirstWait())
      Observe(*waited, *activity_.mutable_wait());
    pb::Lease lease;
    lease.set_id(grant->lease);
    lease.set_sweep(grant->sweep);
    *lease.mutable_shard() = sweep.ShardOf(grant->strip);
    lease.mutable_shard()->set_budget_seconds(grant->budget_seconds);
    roster_.SendLease(grant->agent, std::move(lease), sweep.spec().execution());
  } else if (const auto* revoke = std::get_if<Scheduler::Revoke>(&action)) {
    pb::ToAgent order;
    order.set_revoke(revoke->lease);
    roster_.Send(revoke->agent, std::move(order));
  } else if (const auto* expel = std::get_if<Scheduler::Expel>(&action)) {
    LogEvent("agent_gone", "agent {agent} is gone",
             {{"agent", roster_.at(expel->agent).name}});
    roster_.Remove(expel->agent);
  } else if (const auto* done = std::get_if<Scheduler::StageDone>(&action)) {
    if (active_.contains(done->sweep)) Advance(done->sweep);
  } else if (const auto& [id, cause] = std::get<Scheduler::GiveUp>(action);
             active_.contains(id)) {
    const auto* strip = std::get_if<Strip>(&cause);
    if (strip == nullptr) return Fail(id, std::get<std::string>(cause));
    Fail(id, Problem("stopped at " + active_.at(id).sweep->Describe(*strip),
                     absl::StrCat("the agent or slot that ran it died, ",
                                  strip->losses, " times"),
                     "run it by itself, and see whether it kills processes or "
                     "exhausts memory")
                 .message());
  }
}

void Engine::Settle() {
  const Instant now = Clock::now();
  if (now - housekept_ >= kHousekeepingPeriod) KeepHouse(now);
  for (bool more = true; more;) {
    // While results cannot be stored, none are asked for.
    std::vector<Scheduler::Action> actions =
        scheduler_.Decide(Clock::now(), store_status_.ok());
    more = !actions.empty();
    for (Scheduler::Action& action : actions) Perform(std::move(action));
  }
  if (now - flushed_ >= kFlushPeriod ||
      (!ending_.empty() && store_status_.ok()))
    Flush();
}

void Engine::Flush() {
  const Instant start = Clock::now();
  const bool commits = store_->HasUnflushed();
  absl::Status status = store_->Flush();
  if (commits)
    Observe(ToSeconds(Clock::now() - start), *activity_.mutable_commit());
  if (status.ok()) {
    roster_.Acknowledge();
    status = StoreReports();
  }
  flushed_ = Clock::now();
  if (!status.ok() && store_status_.ok())
    LogEvent("store_failed", "{error}",
             {{"error", std::string(status.message())}}, spdlog::level::err);
  store_status_ = status;
  if (status.ok() || !options_.embedded) return;
  // Nobody comes back to a command, so it does not wait for the disk.
  while (!active_.empty()) Fail(active_.begin()->first, status.message());
  for (const auto& [id, ending] : std::exchange(ending_, {})) {
    pb::Report& report = unstored_[id] =
        ending.active.sweep->Report(pb::Summary::cancelled, {});
    report.mutable_summary()->set_state(pb::Summary::failed);
    report.set_error(ValidUtf8(status.message()));
  }
  options_.on_report();
}

absl::Status Engine::StoreReports() {
  if (ending_.empty()) return absl::OkStatus();
  for (auto& [id, ending] : ending_) {
    if (std::exchange(ending.queued, true)) continue;
    const Sweep& sweep = *ending.active.sweep;
    pb::Report report = sweep.Report(ending.state, ending.costs);
    if (ending.error) report.set_error(*ending.error);
    if (sweep.number() == 0) {
      unstored_[id] = std::move(report);
    } else {
      sweep.SaveCosts(ending.costs);
      store_->EndSweep(sweep.number(), std::move(report));
    }
  }
  RETURN_IF_ERROR(store_->Flush());
  for (const auto& [id, ending] : std::exchange(ending_, {})) {
    if (ending.active.claim) ending.active.claim->Release();
  }
  options_.on_report();
  return absl::OkStatus();
}

void Engine::KeepHouse(Instant now) {
  housekept_ = now;
  if (now - looked_at_ > std::chrono::minutes(1)) looked_.reset();
  std::vector<SweepId> cancelled;
  std::vector<SweepId> waiting;
  for (auto& [id, active] : active_) {
    if (active.claim && active.claim->AskedToCancel()) cancelled.push_back(id);
    if (options_.embedded && active.claim)
      active.claim->Publish(ProgressOf(id));
    if (active.awaits_agents) waiting.push_back(id);
    if (active.curtailed || !active.sweep->IsLate(now)) continue;
    active.curtailed = true;
    const pb::SweepSpec& spec = active.sweep->spec();
    if (!spec.has_gate() || spec.gate().runs() > 0)
      active.sweep->AddNote(absl::StrCat("The time budget of ",
                                         FormatSeconds(spec.budget_seconds()),
                                         " ran out."));
    scheduler_.Curtail(id);
  }
  for (const SweepId& id : waiting) Advance(id);
  for (const SweepId& id : cancelled) End(id, pb::Summary::cancelled);
  if (now < prune_at_ || (options_.embedded && active_.empty())) return;
  const auto more =
      store_->Prune(options_.retention, absl::ToUnixSeconds(absl::Now()));
  if (!more.value_or(false)) prune_at_ = now + kPrunePeriod;
}

}  // namespace reprise
