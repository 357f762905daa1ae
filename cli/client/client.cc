#include "cli/client/client.h"

#include <thread>

#include "absl/strings/escaping.h"
#include "agent/agent.h"
#include "cli/client/call.h"
#include "cli/client/home.h"
#include "cli/fleet/borrowed.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/signals.h"
#include "coordinator/coordinator.h"
#include "proto/service.grpc.pb.h"

namespace reprise {
namespace {

using std::chrono::seconds;

// How long to wait for a coordinator that has not answered yet, and for one
// that has and may be starting again.
constexpr seconds kFirstPatience(2);
constexpr seconds kPatience(60);

// The coordinator or the way to it has gone, rather than refused.
bool IsPassing(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsAborted(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsUnknown(status);
}

pb::SweepId IdOf(const std::string& id) {
  pb::SweepId message;
  message.set_id(ValidUtf8(id));
  return message;
}

}  // namespace

struct Client::Parts {
  ~Parts() {
    if (!agent) return;
    agent->Stop();
    agent_thread.join();
  }

  // Tries again while the coordinator is away, within reason.
  template <typename Attempt>
  auto Persist(Attempt attempt) {
    for (const Instant start = Clock::now();; connection.Pause()) {
      auto result = attempt();
      if (!IsPassing(result.status()) || Interrupts() > 0 ||
          Clock::now() - start >
              (reached && !coordinator ? kPatience : kFirstPatience)) {
        reached |= result.ok();
        return result;
      }
    }
  }

  template <typename Method, typename Request>
  auto Call(Method method, const Request& request) {
    return Persist([&] { return CallOnce(connection, method, request); });
  }

  std::unique_ptr<Coordinator> coordinator;
  Connection connection;
  std::unique_ptr<BorrowedHosts> borrowed;
  std::unique_ptr<Agent> agent;
  std::thread agent_thread;
  bool reached = false;
};

Client::Client(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Client::Client(Client&&) noexcept = default;
Client::~Client() = default;

Client Client::OfFleet(const Join& join) {
  auto parts = std::make_unique<Parts>();
  parts->connection = Connection::Dial(join);
  return Client(std::move(parts));
}

absl::StatusOr<Client> Client::Embedded(const Local& local) {
  ASSIGN_OR_RETURN(const Path home, OpenDataFolder(HomePath()));
  auto parts = std::make_unique<Parts>();
  ASSIGN_OR_RETURN(parts->coordinator, Coordinator::Start({.data = home}));
  parts->connection = parts->coordinator->Connect();
  if (!local.ssh.empty()) {
    ASSIGN_OR_RETURN(
        parts->borrowed,
        BorrowedHosts::Start(local.ssh, local.ssh_slots, *parts->coordinator));
  } else if (local.slots > 0) {
    AgentOptions options{.name = HostName(), .cache_bytes = local.cache_bytes};
    options.slots.set_slots(local.slots);
    options.slots.set_data(home);
    options.slots.set_local(true);
    parts->agent =
        std::make_unique<Agent>(parts->connection, std::move(options));
    parts->agent_thread = std::thread(
        [agent = parts->agent.get()] { agent->Run().IgnoreError(); });
  }
  return Client(std::move(parts));
}

absl::StatusOr<Client> Client::ForReading(bool local) {
  if (local) return Embedded({});
  ASSIGN_OR_RETURN(const std::optional<Join> join,
                   FindJoin(/*for_agent=*/false));
  if (join) return OfFleet(*join);
  return Embedded({});
}

absl::StatusOr<TransferSize> Client::Upload(const ObjectStore& store,
                                            const pb::Execution& execution,
                                            bool measure_only) {
  const Connection& connection = parts_->connection;
  return parts_->Persist([&]() -> absl::StatusOr<TransferSize> {
    const auto context = connection.NewContext();
    const auto stream =
        pb::Objects::NewStub(connection.channel())->Upload(context.get());
    const OnInterrupt stop([&] { context->TryCancel(); });
    pb::Transfer subject;
    subject.set_subject(execution.project());
    stream->Write(subject);
    auto sent = SendObjects(store, execution, TransferStream::Over(*stream),
                            measure_only);
    RETURN_IF_ERROR(connection.Finish(*stream, *context, sent.status()));
    return sent;
  });
}

absl::StatusOr<std::string> Client::Submit(const ObjectStore& store,
                                           pb::SweepSpec spec) {
  // Labels choose among a fleet's agents. These hosts were chosen by name.
  if (parts_->borrowed) spec.clear_labels();
  // With a key, a submission whose answer was lost can be repeated.
  if (spec.key().empty()) spec.set_key(absl::BytesToHexString(RandomBytes(16)));
  ASSIGN_OR_RETURN(const pb::SweepId id,
                   parts_->Persist([&]() -> absl::StatusOr<pb::SweepId> {
                     RETURN_IF_ERROR(Upload(store, spec.execution()).status());
                     return CallOnce(connection(), &pb::Sweeps::Stub::Submit,
                                     spec);
                   }));
  return id.id();
}

absl::StatusOr<pb::Report> Client::Follow(const std::string& id,
                                          ProgressLine& progress) {
  const auto context = parts_->connection.NewContext();
  const auto stream = pb::Sweeps::NewStub(parts_->connection.channel())
                          ->Watch(context.get(), IdOf(id));
  const OnInterrupt stop([&] { context->TryCancel(); });
  pb::Update update;
  while (stream->Read(&update) && !update.has_report()) {
    parts_->reached = true;
    progress.Update(update.progress());
    if (!parts_->borrowed) continue;
    if (const absl::Status hosts = parts_->borrowed->status(); !hosts.ok())
      parts_->coordinator->Fail(id, hosts.message());
  }
  const absl::Status status = parts_->connection.Explain(stream->Finish());
  if (update.has_report()) return std::move(*update.mutable_report());
  return status.ok() ? absl::UnavailableError("the coordinator has stopped")
                     : status;
}

absl::StatusOr<pb::Report> Client::Watch(const std::string& id, bool owned) {
  ProgressLine progress;
  for (const Instant start = Clock::now(); Interrupts() == 0;) {
    absl::StatusOr<pb::Report> report = Follow(id, progress);
    if (!IsPassing(report.status()) ||
        (!parts_->reached && Clock::now() - start > kPatience)) {
      return report;
    }
    if (Interrupts() > 0) break;
    pb::Progress waiting;
    waiting.set_activity("waiting to reconnect: " +
                         std::string(report.status().message()));
    progress.Update(waiting);
    parts_->connection.Pause();
  }
  // A sweep on a fleet outlives the terminal that began it.
  if (owned && (parts_->coordinator || !HungUp())) RETURN_IF_ERROR(Cancel(id));
  return Show(id);
}

absl::StatusOr<pb::Report> Client::Show(const std::string& id) {
  return parts_->Call(&pb::Sweeps::Stub::Show, IdOf(id));
}

absl::StatusOr<pb::SweepList> Client::List(uint32_t limit) {
  pb::ListRequest request;
  request.set_limit(limit);
  return parts_->Call(&pb::Sweeps::Stub::List, request);
}

absl::Status Client::Cancel(const std::string& id) {
  return parts_->Call(&pb::Sweeps::Stub::Cancel, IdOf(id)).status();
}

absl::StatusOr<pb::Recollection> Client::Recall(const pb::RunName& name) {
  return parts_->Call(&pb::Sweeps::Stub::Recall, name);
}

absl::Status Client::Download(const std::string& id, ObjectStore& store) {
  const auto context = connection().NewContext();
  const auto stream =
      pb::Objects::NewStub(connection().channel())->Download(context.get());
  const OnInterrupt stop([&] { context->TryCancel(); });
  pb::Transfer subject;
  subject.set_subject(id);
  stream->Write(subject);
  return connection().Finish(
      *stream, *context, ReceiveObjects(store, TransferStream::Over(*stream)));
}

const Connection& Client::connection() const { return parts_->connection; }

absl::StatusOr<pb::FleetStatus> Client::Fleet() {
  return parts_->Call(&pb::Sweeps::Stub::Fleet, pb::Nothing());
}

}  // namespace reprise
