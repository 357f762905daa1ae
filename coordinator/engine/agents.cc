#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/engine/engine.h"
#include "coordinator/store/tokens.h"

namespace reprise {
namespace {

constexpr size_t kFaultBytes = 30'000;

Scheduler::Ending EndingOf(const pb::LeaseEvent::Ended& ended) {
  using enum Scheduler::Ending;
  if (!ended.has_fault()) return ended.crashed() ? kCrash : kClean;
  if (ended.fault().kind() == pb::Fault::FATAL) return kFatal;
  return ended.fault().kind() == pb::Fault::UNFIT ? kUnfit : kTransientFault;
}

}  // namespace

void Engine::Receive(const std::shared_ptr<AgentPort>& port,
                     const pb::Token& token, pb::FromAgent message) {
  const Instant now = Clock::now();
  if (message.has_hello() && !roster_.Find(port.get())) {
    const pb::Hello& hello = message.hello();
    const absl::StatusOr<AgentId> admitted = roster_.Admit(port, token, hello);
    if (!admitted.ok()) return port->Close(admitted.status());
    LogEvent("agent_joined", "agent {agent} joined (slots: {slots})",
             {{"agent", roster_.at(*admitted).name}, {"slots", hello.slots()}});
    scheduler_.Join(now, *admitted,
                    {hello.slots(),
                     {token.labels().begin(), token.labels().end()},
                     {token.projects().begin(), token.projects().end()}},
                    {hello.leases().begin(), hello.leases().end()});
    roster_.Owe(*admitted, 0);  // As a welcome.
  }
  const std::optional<AgentId> agent = roster_.Find(port.get());
  if (!agent)
    return port->Close(
        absl::AbortedError("the coordinator does not know this agent"));
  std::optional<uint32_t> capacity;
  if (message.has_heartbeat()) {
    roster_.at(*agent).heartbeat = message.heartbeat();
    capacity = message.heartbeat().capacity();
  }
  scheduler_.Hear(now, *agent, capacity);
  for (pb::LeaseEvent& event : *message.mutable_events())
    Handle(*agent, std::move(event));
  if (!message.events().empty()) roster_.Owe(*agent, message.sequence());
}

void Engine::Handle(AgentId agent, pb::LeaseEvent event) {
  const Instant now = Clock::now();
  if (event.has_started()) {
    if (const auto id = scheduler_.Start(now, agent, event.lease())) {
      active_.at(*id).sweep->AddAgent(agent, roster_.at(agent).name,
                                      event.started());
    }
  } else if (event.has_ended()) {
    HandleEnd(agent, event.lease(), event.ended());
  } else if (const auto place = scheduler_.Accept(agent, event.lease(),
                                                  event.result().position())) {
    pb::Result& result = *event.mutable_result();
    activity_.set_runs(activity_.runs() + result.runs_size());
    const double cost = result.cost_seconds();
    const bool began_round = result.has_start_up_seconds();
    const double start_up = result.start_up_seconds();
    const absl::Status added =
        active_.at(place->sweep)
            .sweep->AddResult(now, agent, *place, std::move(result));
    if (!added.ok()) return Fail(place->sweep, added.message());
    if (place->purpose != pb::MEASURE) return;
    Costs& costs = scheduler_.costs(place->sweep);
    costs.Learn(place->test, cost);
    if (began_round) costs.LearnStartUp(start_up);
  }
}

void Engine::HandleEnd(AgentId agent, LeaseId lease,
                       const pb::LeaseEvent::Ended& ended) {
  const Scheduler::Ending ending = EndingOf(ended);
  const std::string& name = roster_.at(agent).name;
  std::string message =
      ended.crashed()
          ? "a slot's process died"
          : ValidUtf8(Abridge(ended.fault().message(), kFaultBytes));
  if (!options_.embedded) message = absl::StrCat("on ", name, ": ", message);
  const auto id = scheduler_.End(Clock::now(), agent, lease, ending, message);
  if (!id) return;
  Sweep& sweep = *active_.at(*id).sweep;
  if (ending == Scheduler::Ending::kUnfit && !options_.embedded) {
    sweep.AddNote("An agent was set aside. " +
                  ValidUtf8(Abridge(message, 1'000)));
  }
  if (ending != Scheduler::Ending::kClean) return;
  if (const absl::Status added = sweep.AddListing(ended.listing());
      !added.ok()) {
    Fail(*id, added.message());
  }
}

void Engine::Disconnect(const AgentPort* port) {
  const std::optional<AgentId> agent = roster_.Find(port);
  if (!agent) return;
  roster_.Detach(*agent);
  scheduler_.Disconnect(Clock::now(), *agent);
}

absl::StatusOr<pb::Execution> Engine::LeasedExecution(const pb::Token& token,
                                                      const SweepId& id) {
  for (const auto& [agent, member] : roster_.members()) {
    if (member.token.name() == token.name() && scheduler_.Holds(agent, id)) {
      return active_.at(id).sweep->spec().execution();
    }
  }
  return absl::PermissionDeniedError("the agent holds no lease of this sweep");
}

void Engine::Enforce(const pb::TokenList& tokens) {
  std::set<std::string> live;
  std::map<std::string, bool> revoked;  // By the newest token of each name.
  for (const pb::Token& token : tokens.tokens()) {
    if (IsLive(token)) live.insert(token.SerializeAsString());
    revoked[token.name()] = token.revoked();
  }
  for (const auto& [agent, member] : roster_.members()) {
    if (member.port && !live.contains(member.token.SerializeAsString())) {
      Disconnect(member.port.get());
    }
  }
  std::vector<SweepId> doomed;
  for (const auto& [id, active] : active_) {
    if (revoked[active.sweep->spec().execution().submitter()])
      doomed.push_back(id);
  }
  for (const SweepId& id : doomed) {
    active_.at(id).sweep->AddNote(
        "The token that submitted this sweep was revoked.");
    End(id, pb::Summary::cancelled);
  }
}

}  // namespace reprise
