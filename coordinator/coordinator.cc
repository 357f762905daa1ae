#include "coordinator/coordinator.h"

#include <grpcpp/resource_quota.h>
#include <sys/resource.h>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/git/object_store.h"
#include "common/process/process.h"
#include "coordinator/identity.h"
#include "coordinator/nightly/nightly.h"
#include "coordinator/services/loans_service.h"
#include "coordinator/services/services.h"

namespace reprise {
namespace {

constexpr int kMaxMessageBytes = 64 << 20;
constexpr size_t kMaxBufferedBytes = size_t{1} << 30;
constexpr int kMaxThreads = 4'000;

std::string Advertised(const CoordinatorOptions& options, int port) {
  if (!options.advertise.empty()) return options.advertise;
  const size_t colon = options.listen.rfind(':');
  std::string host = options.listen.substr(0, colon);
  if (host == "0.0.0.0" || host == "[::]") host = HostName();
  return absl::StrCat(
      host, ":",
      port != 0 ? absl::StrCat(port) : options.listen.substr(colon + 1));
}

void Listen(const CoordinatorOptions& options, const Identity& identity,
            grpc::ServerBuilder& builder, int& port) {
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({identity.key, identity.certificate});
  builder.AddListeningPort(options.listen, grpc::SslServerCredentials(tls),
                           &port);
  // Requests are read before their tokens are checked.
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .Resize(kMaxBufferedBytes)
                               .SetMaxThreads(kMaxThreads));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 4 * kKeepaliveMs);

  // A descriptor for each agent is more than the usual soft limit allows.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max<rlim_t>(files.rlim_cur,
                                    std::min<rlim_t>(files.rlim_max, 16'384));
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

struct Coordinator::Parts {
  std::optional<Fd> lock;
  std::unique_ptr<Hub> hub;
  std::vector<std::unique_ptr<grpc::Service>> services;
  std::unique_ptr<grpc::Server> server;
  std::string address;
  std::unique_ptr<Nightly> nightly;
};

Coordinator::Coordinator(std::unique_ptr<Parts> parts)
    : parts_(std::move(parts)) {}

Coordinator::~Coordinator() {
  parts_->server->Shutdown(std::chrono::system_clock::now());
}

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(
    const CoordinatorOptions& options) {
  auto parts = std::make_unique<Parts>();
  const bool embedded = options.listen.empty();
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(
      GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kKeepaliveMs / 2);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  Contact contact;
  int port = 0;
  if (!embedded) {
    RETURN_IF_ERROR(MakePrivateFolder(options.data));
    ASSIGN_OR_RETURN(parts->lock, TryLock(options.data / "coordinator.lock"));
    if (!parts->lock) {
      return Problem("cannot use " + options.data.string(),
                     "another coordinator is using it",
                     "stop that one, or name another folder with --data");
    }
    ObjectStore::SyncWrites();
  }
  ASSIGN_OR_RETURN(parts->hub,
                   Hub::Open({options.data, embedded, options.retention}));
  if (!embedded) {
    ASSIGN_OR_RETURN(const Identity identity,
                     options.certificate.empty()
                         ? LoadIdentity(options.data)
                         : ReadIdentity(options.certificate, options.key));
    ASSIGN_OR_RETURN(contact.pin, PinOf(identity.certificate));
    // Before the port opens, so that whoever finds it open can make a token.
    contact.address = Advertised(options, 0);
    RETURN_IF_ERROR(SaveContact(options.data, contact));
    Listen(options, identity, builder, port);
  }
  parts->services = MakeServices(*parts->hub, embedded);
  if (!embedded) parts->services.push_back(MakeLoansService(*parts->hub));
  for (const auto& service : parts->services)
    builder.RegisterService(service.get());
  grpc::EnableDefaultHealthCheckService(true);
  parts->server = builder.BuildAndStart();
  if (!parts->server) {
    return Problem(
        "cannot listen on " + options.listen,
        "the port is in use, or the address is not one of this machine's",
        "stop what uses it, or choose another with --listen");
  }
  if (!embedded) {
    parts->address = contact.address = Advertised(options, port);
    RETURN_IF_ERROR(SaveContact(options.data, contact));
    ASSIGN_OR_RETURN(parts->nightly, Nightly::Start(*parts->hub, options.listen,
                                                    port, contact.pin));
  }
  return std::unique_ptr<Coordinator>(new Coordinator(std::move(parts)));
}

Connection Coordinator::Connect() {
  return Connection::Embedded(*parts_->server, parts_->hub->owner_secret());
}

void Coordinator::Admit(const Fd& socket) {
  ServeOver(*parts_->server, socket);
}

void Coordinator::Fail(const std::string& sweep, absl::string_view why) {
  parts_->hub->Call([&](Engine& engine) { engine.Fail(sweep, why); });
}

const std::string& Coordinator::address() const { return parts_->address; }

absl::Status BackUp(const Path& data, const Path& to) {
  RETURN_IF_ERROR(LoadContact(data).status());
  if (!ListFolder(to).empty()) {
    return Problem("cannot back up to " + to.string(), "it is not empty",
                   "name a new folder");
  }
  ASSIGN_OR_RETURN(const auto store, Store::Open(data));
  RETURN_IF_ERROR(MakePrivateFolder(to));
  RETURN_IF_ERROR(store->CopyTo(to));
  return CopyIdentity(data, to);
}

}  // namespace reprise
