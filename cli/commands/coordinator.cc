#include "coordinator/coordinator.h"

#include "absl/synchronization/notification.h"
#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/service_log.h"
#include "common/base/cache.h"
#include "common/base/log.h"
#include "common/process/signals.h"
#include "coordinator/web/dashboard.h"

namespace reprise {
namespace {

using enum Setting::Shape;

constexpr double kLongestRetentionSeconds = 100 * 365 * 24 * 3600.0;

absl::StatusOr<int> Serve(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  RETURN_IF_ERROR(StartServiceLog(settings));
  CoordinatorOptions options{
      .listen = settings.Text("listen", "127.0.0.1:7411"),
      .advertise = settings.Text("advertise"),
      .certificate = settings.Text("certificate"),
      .key = settings.Text("key", settings.Text("certificate"))};
  for (const char* name : {"listen", "advertise", "dashboard"}) {
    if (settings.Has(name) && !IsAddress(settings.Text(name))) {
      return settings.Refuse(name, "it is not HOST:PORT, such as 0.0.0.0:7411");
    }
  }
  Retention& retention = options.retention;
  ASSIGN_OR_RETURN(retention.max_age_seconds,
                   settings.Seconds("keep-for", retention.max_age_seconds,
                                    kLongestRetentionSeconds));
  ASSIGN_OR_RETURN(retention.max_bytes,
                   settings.Bytes("keep-size", retention.max_bytes));
  ASSIGN_OR_RETURN(const uint64_t cache_bytes,
                   settings.Bytes("cache-size", kDefaultCacheBytes));
  ASSIGN_OR_RETURN(options.data, OpenDataFolder(CoordinatorFolder(settings)));
  ASSIGN_OR_RETURN(const auto coordinator, Coordinator::Start(options));
  std::unique_ptr<Dashboard> dashboard;
  if (settings.Has("dashboard")) {
    ASSIGN_OR_RETURN(dashboard,
                     Dashboard::Start({.listen = settings.Text("dashboard"),
                                       .listen_flag = "--dashboard",
                                       .data = options.data,
                                       .certificate = options.certificate,
                                       .key = options.key},
                                      coordinator->Connect()));
    LogEvent("dashboard_listening", "the dashboard is at {url}",
             {{"url", dashboard->url()}});
  }
  LogEvent("listening", "listening; join strings lead to {address}",
           {{"address", coordinator->address()}});

  absl::Notification stop;
  const OnInterrupt on_interrupt([&] {
    if (!stop.HasBeenNotified()) stop.Notify();
  });
  while (!stop.WaitForNotificationWithTimeout(absl::Minutes(1)))
    TrimCache(options.data, cache_bytes);
  return 0;
}

absl::StatusOr<int> Backup(Invocation& invocation) {
  if (invocation.operands.size() != 1) {
    return Problem("a backup needs a folder to go to", "",
                   "see reprise backup --help");
  }
  RETURN_IF_ERROR(BackUp(CoordinatorFolder(invocation.settings),
                         invocation.operands.front()));
  return 0;
}

}  // namespace

std::vector<Verb> CoordinatorVerbs() {
  return {
      {.name = "coordinator",
       .summary = "Serve a fleet: store sweeps and hand their work to agents",
       .examples = "  reprise coordinator --listen 0.0.0.0:7411 --advertise "
                   "ci.example.org:7411 --data /srv/reprise",
       .settings =
           {{"listen", kValue, "HOST:PORT",
             "Where to serve, always over TLS [127.0.0.1:7411]"},
            kCoordinatorData,
            {"advertise", kValue, "HOST:PORT",
             "The address in join strings [that of --listen]"},
            {"dashboard", kValue, "HOST:PORT",
             "Also serve the dashboard and /metrics; over TLS off loopback"},
            kLogFormat,
            {"certificate", kValue, "FILE",
             "Your own certificate, in PEM [self-signed]"},
            {"key", kValue, "FILE", "Its private key, in PEM"},
            {"keep-for", kValue, "TIME",
             "Drop the runs of older sweeps; reports stay [90d]"},
            {"keep-size", kValue, "SIZE",
             "Drop the oldest runs past this size [10G]"},
            {"cache-size", kValue, "SIZE",
             "Keep git objects below this [20G]"}},
       .run = Serve},
      {.name = "backup",
       .summary = "Copy a coordinator's sweeps, tokens and certificate, also "
                  "while it runs",
       .examples =
           "  reprise backup --data /srv/reprise /backups/monday\n"
           "  reprise coordinator --data /backups/monday    to restore it",
       .settings = {kCoordinatorData},
       .operand = "FOLDER",
       .operand_help = "A new folder",
       .run = Backup},
  };
}

}  // namespace reprise
