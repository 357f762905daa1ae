#include "coordinator/web/metrics.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace reprise {
namespace {

// Names and labels are all the program's own, so none needs escaping, and
// their number does not grow with the fleet.
class Metrics {
 public:
  void Family(const char* name, const char* type, const char* help) {
    name_ = absl::StrCat("reprise_", name);
    absl::StrAppend(&text_, "# HELP ", name_, " ", help, "\n# TYPE ", name_,
                    " ", type, "\n");
  }

  // Of the last family.
  void Sample(absl::string_view suffix, const absl::AlphaNum& value) {
    absl::StrAppend(&text_, name_, suffix, " ", value, "\n");
  }

  void Counter(const char* name, const char* help, uint64_t value) {
    Family(name, "counter", help);
    Sample("", value);
  }

  void Gauge(const char* name, const char* help, uint64_t value) {
    Family(name, "gauge", help);
    Sample("", value);
  }

  void ByState(const char* name, const char* help,
               const std::map<std::string, uint64_t>& values) {
    Family(name, "gauge", help);
    for (const auto& [state, value] : values)
      Sample(absl::StrCat("{state=\"", state, "\"}"), value);
  }

  void Histogram(const char* name, const char* help,
                 const pb::Activity::Latency& latency) {
    Family(name, "histogram", help);
    for (int i = 0; i < std::min(latency.bounds_size(), latency.counts_size());
         ++i) {
      Sample(absl::StrCat("_bucket{le=\"", latency.bounds(i), "\"}"),
             latency.counts(i));
    }
    Sample("_bucket{le=\"+Inf\"}", latency.count());
    Sample("_sum", absl::StrFormat("%.6f", latency.sum()));
    Sample("_count", latency.count());
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

void AddAgents(const pb::FleetStatus& fleet, Metrics& metrics) {
  // A series that is there at zero can be alerted on.
  std::map<std::string, uint64_t> agents = {{"ready", 0},
                                            {"draining", 0},
                                            {"backing off", 0},
                                            {"set aside", 0},
                                            {"disconnected", 0}};
  std::map<std::string, uint64_t> slots = {
      {"busy", 0}, {"free", 0}, {"withheld", 0}};
  for (const pb::FleetStatus::Agent& agent : fleet.agents()) {
    ++agents[agent.state()];
    const uint32_t busy = std::min(agent.busy(), agent.slots());
    slots["busy"] += busy;
    slots[agent.state() == "ready" ? "free" : "withheld"] +=
        agent.slots() - busy;
  }
  metrics.ByState("agents", "Agents.", agents);
  metrics.ByState("slots", "Slots; withheld are idle on agents not ready.",
                  slots);
}

void AddQueue(const pb::FleetStatus& fleet, Metrics& metrics) {
  std::map<std::string, uint64_t> sweeps = {{"running", 0}, {"waiting", 0}};
  uint64_t rounds = 0;
  for (const pb::FleetStatus::Sweep& sweep : fleet.queue()) {
    ++sweeps[sweep.slots() > 0 ? "running" : "waiting"];
    rounds += sweep.progress().planned() - sweep.progress().done();
  }
  metrics.ByState("queue_sweeps", "Sweeps that have not ended.", sweeps);
  metrics.Gauge("queue_rounds", "Rounds of single tests still to be made.",
                rounds);
}

}  // namespace

std::string RenderMetrics(const pb::FleetStatus& fleet,
                          const pb::Activity& activity) {
  Metrics metrics;
  AddQueue(fleet, metrics);
  AddAgents(fleet, metrics);
  metrics.Counter("runs_total", "Runs whose results were accepted.",
                  activity.runs());
  metrics.Counter("leases_total", "Shards leased to agents.",
                  activity.leases());
  metrics.Counter("lost_leases_total",
                  "Leases that ended with their agent or slot.",
                  activity.lost_leases());
  metrics.Counter("sweeps_ended_total",
                  "Sweeps that finished, failed or were cancelled.",
                  activity.sweeps_ended());
  metrics.Histogram("commit_seconds", "Time to commit results to disk.",
                    activity.commit());
  metrics.Histogram("queue_wait_seconds",
                    "Time from a submission to its first lease.",
                    activity.wait());
  return metrics.text();
}

}  // namespace reprise
