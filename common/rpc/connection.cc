#include "common/rpc/connection.h"

#include <fcntl.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>
#include <grpc/support/string_util.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <grpcpp/server_posix.h>
#include <spdlog/spdlog.h>

#include <cstdlib>
#include <mutex>
#include <thread>

#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/certificate.h"

#if __has_include("absl/log/initialize.h")
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#endif

namespace reprise {
namespace {

namespace tls = grpc::experimental;

// The only check of the server: no authority or host name is involved.
class PinVerifier : public tls::ExternalCertificateVerifier {
 public:
  explicit PinVerifier(std::string pin) : pin_(std::move(pin)) {}

  bool Verify(tls::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> /*callback*/,
              grpc::Status* status) override {
    const grpc::string_ref certificate = request->peer_cert();
    const auto pin = PinOf({certificate.data(), certificate.size()});
    if (!pin.ok() || *pin != pin_) {
      *status = {grpc::StatusCode::UNAUTHENTICATED, "pin mismatch"};
    }
    return true;
  }
  void Cancel(tls::TlsCustomVerificationCheckRequest* /*request*/) override {}

 private:
  std::string pin_;
};

// gRPC 1.51 insists on an authority, though none is consulted, and a
// machine may have none installed.
grpc_ssl_roots_override_result UnusedAuthority(char** pem) {
  const absl::StatusOr<std::string> made = SelfSigned();
  if (!made.ok()) return GRPC_SSL_ROOTS_OVERRIDE_FAIL;
  *pem = gpr_strdup(made->c_str());
  return GRPC_SSL_ROOTS_OVERRIDE_OK;
}

grpc::ChannelArguments CommonArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(1 << 30);  // A report on 100,000 tests.
  return arguments;
}

grpc::ChannelArguments PingingArguments(int timeout_ms) {
  grpc::ChannelArguments arguments = CommonArguments();
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, timeout_ms);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

// gRPC closes the descriptor that it is given.
int CopyForGrpc(const Fd& socket) {
  fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  return fcntl(socket.get(), F_DUPFD_CLOEXEC, 0);
}

}  // namespace

Connection Connection::Dial(const Join& join) {
  // gRPC's own resolver takes seconds where no name server answers.
  setenv("GRPC_DNS_RESOLVER", "native", /*replace=*/0);
  static std::once_flag once;
  std::call_once(once, grpc_set_ssl_roots_override_callback, UnusedAuthority);
  tls::TlsChannelCredentialsOptions options;
  options.set_verify_server_certs(false);
  options.set_check_call_host(false);
  options.set_certificate_verifier(
      tls::ExternalCertificateVerifier::Create<PinVerifier>(join.pin));

  grpc::ChannelArguments arguments = PingingArguments(2 * kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 200);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2'000);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 10'000);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY,
                   std::getenv("grpc_proxy") != nullptr);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);

  Connection connection;
  connection.join_ = join;
  connection.channel_ = grpc::CreateCustomChannel(
      "dns:///" + join.address, tls::TlsCredentials(options), arguments);
  return connection;
}

Connection Connection::Embedded(grpc::Server& server, std::string secret) {
  Connection connection;
  connection.join_.secret = std::move(secret);
  connection.channel_ = server.InProcessChannel(CommonArguments());
  return connection;
}

Connection Connection::Over(const Fd& socket) {
  // On a slow line, the answer to a ping may queue behind megabytes of source.
  constexpr int kPingPatienceMs = 3'600'000;
  Connection connection;
  connection.channel_ = grpc::CreateCustomInsecureChannelFromFd(
      "coordinator", CopyForGrpc(socket), PingingArguments(kPingPatienceMs));
  return connection;
}

void ServeOver(grpc::Server& server, const Fd& socket) {
  grpc::AddInsecureChannelFromFd(&server, CopyForGrpc(socket));
}

std::unique_ptr<grpc::ClientContext> Connection::NewContext() const {
  auto context = std::make_unique<grpc::ClientContext>();
  if (!join_.secret.empty()) {
    context->AddMetadata("authorization", "Bearer " + join_.secret);
  }
  return context;
}

void Connection::Pause() const {
  constexpr std::chrono::milliseconds kLeast(50);
  constexpr std::chrono::milliseconds kMost(500);
  if (!join_.address.empty())
    channel_->WaitForConnected(std::chrono::system_clock::now() + kMost);
  std::this_thread::sleep_for(kLeast);
}

absl::Status Connection::Explain(const grpc::Status& status) const {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code != absl::StatusCode::kUnavailable || join_.address.empty()) {
    return {code, status.error_message()};
  }
  if (absl::StrContains(status.error_message(), "pin mismatch")) {
    return Problem("refusing the server at " + join_.address,
                   "its certificate is not the one that the join string pins",
                   "ask the coordinator's owner for a new join string",
                   absl::StatusCode::kUnauthenticated);
  }
  return Problem("cannot reach the coordinator at " + join_.address,
                 status.error_message(),
                 "check that it runs and that this machine can reach it", code);
}

grpc::Status ToGrpc(const absl::Status& status) {
  // The message travels in a header, which holds 8 kB after escaping.
  return {static_cast<grpc::StatusCode>(status.code()),
          Abridge(status.message(), 2'000)};
}

void QuietGrpc() {
  // Debian's Abseil looks for deadlocks at each of gRPC's locks, which is slow.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#if __has_include("absl/log/initialize.h")
  absl::InitializeLog();
  if (std::getenv("REPRISE_LOG") == nullptr)
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
#endif
#if GRPC_CPP_VERSION_MINOR < 65  // Later versions log through Abseil.
  gpr_set_log_function([](gpr_log_func_args* line) {
    spdlog::debug("grpc: {}", line->message);
  });
#endif
}

}  // namespace reprise
