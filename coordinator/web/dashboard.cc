#include "coordinator/web/dashboard.h"

#include <httplib.h>
#include <re2/re2.h>

#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/process/process.h"
#include "coordinator/identity.h"
#include "coordinator/web/api.h"
#include "coordinator/web/page.h"

namespace reprise {
namespace {

using httplib::Request;
using httplib::Response;

// A connection holds a thread, also while a browser keeps it in reserve.
constexpr size_t kThreads = 32;
constexpr time_t kIdleSeconds = 2;
constexpr const char* kPlainText = "text/plain; charset=utf-8";

// Only addresses as they are usually written. Any other gets TLS.
bool IsLoopback(const std::string& host) {
  return RE2::FullMatch(host, R"(localhost|::1|127(\.1?\d?\d){3})");
}

int HttpStatus(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return 400;
  if (absl::IsUnauthenticated(status)) return 401;
  if (absl::IsPermissionDenied(status)) return 403;
  if (absl::IsNotFound(status)) return 404;
  return 503;
}

void Reply(const absl::StatusOr<std::string>& answer, const char* type,
           Response& response) {
  if (answer.ok()) return response.set_content(*answer, type);
  response.status = HttpStatus(answer.status());
  if (response.status == 401) response.set_header("WWW-Authenticate", "Bearer");
  response.set_content(absl::StrCat(answer.status().message(), "\n"),
                       kPlainText);
}

// Keeps the library from what a request could make costly: Brotli at its
// highest level, which takes many seconds for a large report, and ranges.
void Simplify(Request& request) {
  const bool gzip =
      absl::StrContains(request.get_header_value("Accept-Encoding"), "gzip") &&
      !IsLoopback(request.remote_addr);
  request.headers.erase("Accept-Encoding");
  if (gzip) request.set_header("Accept-Encoding", "gzip");
  request.ranges.clear();
}

// Newer versions of cpp-httplib have another name for this.
SSL_CTX* ContextOf(auto& server) {
  if constexpr (requires { server.tls_context(); }) {
    return static_cast<SSL_CTX*>(server.tls_context());
  } else {
    return server.ssl_context();
  }
}

absl::StatusOr<std::unique_ptr<httplib::Server>> MakeServer(
    const DashboardOptions& options, bool tls) {
  if (!tls) return std::make_unique<httplib::Server>();
  ASSIGN_OR_RETURN(const Identity identity,
                   options.certificate.empty()
                       ? LoadIdentity(options.data)
                       : ReadIdentity(options.certificate, options.key));
  auto server = std::make_unique<httplib::SSLServer>(
      identity.certificate_file.c_str(), identity.key_file.c_str());
  if (!server->is_valid()) {
    return Problem(
        "cannot use the certificate " + identity.certificate_file.string(),
        "OpenSSL refuses it for a web server",
        "name another with --certificate and --key");
  }
  SSL_CTX_set_min_proto_version(ContextOf(*server), TLS1_2_VERSION);
  return server;
}

void Configure(httplib::Server& server) {
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The library's own options would let a second server share the port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_tcp_nodelay(true);
  // No body is ever read, so what follows a request cannot be taken for one.
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(kIdleSeconds);
  server.set_default_headers(
      {{"Cache-Control", "no-store"},
       {"Content-Security-Policy", "frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"}});
}

}  // namespace

struct Dashboard::Parts {
  // The secret to pass on to the coordinator, if any.
  absl::StatusOr<std::string> Admit(const Request& request) const {
    std::string offered;
    // gRPC aborts on a header with other characters.
    if (!RE2::FullMatch(request.get_header_value("Authorization"),
                        R"((?i:bearer) +([\w-]{1,100}))", &offered)) {
      return Problem("this needs a token", "",
                     "send its secret as `Authorization: Bearer SECRET`",
                     absl::StatusCode::kUnauthenticated);
    }
    if (secret.empty()) return offered;
    // Digests, so that the time taken says nothing of the secret.
    if (Sha256Of(offered) == Sha256Of(secret)) return "";
    return Problem("the dashboard refuses the token",
                   "it makes a new one at each start",
                   "open the link that `reprise dashboard` printed",
                   absl::StatusCode::kUnauthenticated);
  }

  void Answer(const Request& request, Response& response) const {
    if (request.method != "GET" && request.method != "HEAD") {
      response.status = 405;
      response.set_header("Allow", "GET, HEAD");
      return response.set_content("the dashboard is read-only\n", kPlainText);
    }
    if (request.path == "/") {
      return response.set_content(Page("", "The dashboard needs JavaScript."),
                                  "text/html; charset=utf-8");
    }
    const absl::StatusOr<std::string> admitted = Admit(request);
    if (!admitted.ok()) return Reply(admitted, kPlainText, response);
    const Api api(connection, *admitted);
    if (request.path == "/metrics")
      return Reply(api.Metrics(), "text/plain; version=0.0.4", response);
    Reply(api.Ask(std::string(absl::StripPrefix(request.path, "/api/")),
                  request.params),
          "application/json", response);
  }

  Connection connection;
  std::string secret;
  std::string url;
  std::unique_ptr<httplib::Server> server;
  std::atomic<bool> ended = false;
  std::thread thread;
};

Dashboard::Dashboard(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Dashboard::~Dashboard() {
  // A server that has not begun to listen does not hear that it should stop.
  while (!parts_->server->is_running() && !parts_->ended)
    std::this_thread::yield();
  parts_->server->stop();
  parts_->thread.join();
}

absl::StatusOr<std::unique_ptr<Dashboard>> Dashboard::Start(
    const DashboardOptions& options, Connection connection) {
  std::string written;
  std::string host;
  int port = 0;
  if (!IsAddress(options.listen) ||
      !RE2::FullMatch(options.listen, R"((\[?(.*?)\]?):(\d+))", &written, &host,
                      &port)) {
    return Problem("bad value for " + options.listen_flag,
                   "it is not HOST:PORT, such as 127.0.0.1:7412", "");
  }
  const bool tls = !IsLoopback(host);
  auto parts = std::make_unique<Parts>();
  parts->connection = std::move(connection);
  parts->secret = options.secret;
  ASSIGN_OR_RETURN(parts->server, MakeServer(options, tls));
  httplib::Server& server = *parts->server;
  Configure(server);
  server.set_pre_routing_handler(
      [self = parts.get()](const Request& request, Response& response) {
        // The library has no other way to choose the encoding.
        Simplify(const_cast<Request&>(request));
        self->Answer(request, response);
        return httplib::Server::HandlerResponse::Handled;
      });

  if (port == 0) {
    port = server.bind_to_any_port(host);
  } else if (!server.bind_to_port(host, port)) {
    port = -1;
  }
  if (port < 0) {
    return Problem(
        "cannot serve the dashboard on " + options.listen,
        "the port is in use, or the address is not one of this machine's",
        "stop what uses it, or choose another with " + options.listen_flag);
  }
  parts->url = absl::StrCat(
      tls ? "https://" : "http://",
      host == "0.0.0.0" || host == "::" ? HostName() : written, ":", port, "/");
  parts->thread = std::thread([self = parts.get()] {
    self->server->listen_after_bind();
    self->ended = true;
  });
  return std::unique_ptr<Dashboard>(new Dashboard(std::move(parts)));
}

const std::string& Dashboard::url() const { return parts_->url; }

}  // namespace reprise
