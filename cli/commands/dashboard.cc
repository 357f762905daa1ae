#include "coordinator/web/dashboard.h"

#include "absl/strings/escaping.h"
#include "absl/synchronization/notification.h"
#include "cli/client/client.h"
#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/digest.h"
#include "common/process/signals.h"

namespace reprise {
namespace {

using enum Setting::Shape;

absl::StatusOr<Client> Open(const Settings& settings) {
  if (!settings.Has("fleet")) return Client::Embedded({});
  ASSIGN_OR_RETURN(const std::optional<Join> join,
                   FindJoin(/*for_agent=*/false));
  if (!join) {
    return Problem(
        "there is no fleet to show", "",
        "give a join string to `reprise login`, or leave out --fleet");
  }
  Client client = Client::OfFleet(*join);
  RETURN_IF_ERROR(client.List(1).status());
  return client;
}

absl::StatusOr<int> Serve(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  DashboardOptions options{
      .listen = settings.Text("listen", "127.0.0.1:0"),
      .listen_flag = "--listen",
      .certificate = settings.Text("certificate"),
      .key = settings.Text("key", settings.Text("certificate")),
      .secret = absl::WebSafeBase64Escape(RandomBytes(24))};
  ASSIGN_OR_RETURN(options.data, OpenDataFolder(HomePath()));
  ASSIGN_OR_RETURN(const Client client, Open(settings));
  ASSIGN_OR_RETURN(const auto dashboard,
                   Dashboard::Start(options, client.connection()));
  // A browser does not send what follows "#", so no proxy logs it.
  RETURN_IF_ERROR(
      Print(dashboard->url() + "#token=" + options.secret + "\n").status());
  PrintNotice("Open this link. It works until you press Ctrl-C.");

  absl::Notification stop;
  const OnInterrupt on_interrupt([&] {
    if (!stop.HasBeenNotified()) stop.Notify();
  });
  stop.WaitForNotification();
  return 0;
}

}  // namespace

Verb DashboardVerb() {
  return {.name = "dashboard",
          .summary = "Show this machine's sweeps and history in a browser",
          .examples =
              "  reprise dashboard\n"
              "  reprise dashboard --fleet    the fleet's, as your "
              "token sees them",
          .settings = {{"listen", kValue, "HOST:PORT",
                        "Where to serve; over TLS off loopback [a free port of "
                        "127.0.0.1]"},
                       {"fleet", kSwitch, "",
                        "Show the fleet that you are logged in to"},
                       {"certificate", kValue, "FILE",
                        "Your own certificate, in PEM [self-signed]"},
                       {"key", kValue, "FILE", "Its private key, in PEM"}},
          .run = Serve};
}

}  // namespace reprise
