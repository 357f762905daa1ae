// Loads a real coordinator, over TLS on loopback, with 1,000 agents that answer
// each lease at once, and kills it once on the way.
//
// Usage: fleet_load PATH_OF_REPRISE [AGENTS [RUNS]]
#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <deque>
#include <iostream>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "agent/link/link.h"
#include "cli/client/client.h"
#include "common/base/status.h"

namespace reprise {
namespace {

constexpr uint32_t kTests = 500;

// The real link, with made-up results in place of slots.
class FakeAgent {
 public:
  FakeAgent(const Join& join, std::atomic<uint64_t>& leases)
      : leases_(leases),
        link_(Connection::Dial(join), {Introduce, Heartbeat,
                                       [this](const pb::ToAgent& order) {
                                         if (order.has_lease())
                                           Answer(order.lease());
                                       }}),
        thread_([this] { link_.Run().IgnoreError(); }) {}
  void Close() { link_.Close(); }

 private:
  static pb::Hello Introduce() {
    pb::Hello hello;
    hello.set_name("fake");
    hello.set_slots(1);
    return hello;
  }

  static pb::Heartbeat Heartbeat() {
    pb::Heartbeat heartbeat;
    heartbeat.set_capacity(1);
    return heartbeat;
  }

  void Answer(const pb::Lease& lease) {
    ++leases_;
    const pb::Shard& shard = lease.shard();
    pb::LeaseEvent event;
    event.set_lease(lease.id());
    event.mutable_started();
    link_.Send(event);
    // Each claims to have taken 0.1 s, so that shards have their usual size.
    pb::Result& result = *event.mutable_result();
    result.set_cost_seconds(0.1);
    for (const uint32_t arm : {0, 1}) {
      pb::Run& run = *result.add_runs();
      run.set_arm(arm);
      run.set_outcome(pb::Run::PASSED);
      run.set_wall_seconds(0.05);
      run.set_cpu_seconds(0.05);
      run.set_fingerprint(1);
    }
    const uint32_t size =
        shard.tests_size() * (shard.end_round() - shard.first_round());
    for (uint32_t position = 0; position < size; ++position) {
      result.set_position(position);
      link_.Send(event);
    }
    pb::Listing& listing = *event.mutable_ended()->mutable_listing();
    for (uint32_t n = 0; n < kTests && shard.tests().empty(); ++n) {
      pb::Test& test = *listing.add_tests();
      test.set_name(absl::StrCat("tests/test_", n / 10, ".py::test_", n));
      test.add_arms(0);
      test.add_arms(1);
    }
    link_.Send(event);
  }

  std::atomic<uint64_t>& leases_;
  Link link_;
  std::jthread thread_;
};

class Server {
 public:
  Server(std::string program, Path data)
      : program_(std::move(program)), data_(std::move(data)) {}
  ~Server() { Kill(); }

  absl::Status Launch(const std::string& address) {
    const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
    ASSIGN_OR_RETURN(
        pid_,
        Start({{program_, "coordinator", "--listen", address, "--data", data_}},
              null.get(), null.get(), null.get()));
    return absl::OkStatus();
  }

  absl::StatusOr<Join> Token(const std::string& role) const {
    ASSIGN_OR_RETURN(const Finished made,
                     RunTool({{program_, "token", "create", "--data", data_,
                               "--role", role}}));
    return Join::Parse(made.out);
  }

  void Kill() {
    if (pid_ == 0) return;
    const std::string status =
        ReadFile(absl::StrCat("/proc/", pid_, "/status")).value_or("VmHWM:");
    peak_kb_ = std::max(peak_kb_,
                        std::atof(status.c_str() + status.find("VmHWM:") + 6));
    kill(pid_, SIGKILL);
    Reap(std::exchange(pid_, 0));
  }

  double peak_megabytes() const { return peak_kb_ * 1024 / 1e6; }

 private:
  std::string program_;
  Path data_;
  pid_t pid_ = 0;
  double peak_kb_ = 0;
};

// Gives the seconds that it took.
absl::StatusOr<double> Until(const std::function<bool()>& condition) {
  const Instant start = Clock::now();
  while (!condition()) {
    if (ToSeconds(Clock::now() - start) > 120)
      return absl::DeadlineExceededError("timed out");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return ToSeconds(Clock::now() - start);
}

absl::Status Measure(const std::string& program, int agent_count,
                     uint32_t runs) {
  ASSIGN_OR_RETURN(const TempFolder folder,
                   TempFolder::Make(SystemTempFolder(), "fleet-load-"));
  Server server(program, folder.path() / "data");
  RETURN_IF_ERROR(server.Launch("127.0.0.1:0"));
  std::this_thread::sleep_for(std::chrono::seconds(1));
  ASSIGN_OR_RETURN(const Join agent_join, server.Token("agent"));
  ASSIGN_OR_RETURN(const Join join, server.Token("submit"));
  Client client = Client::OfFleet(join);
  std::atomic<uint64_t> leases = 0;
  std::deque<FakeAgent> agents;
  for (int n = 0; n < agent_count; ++n) agents.emplace_back(agent_join, leases);
  const absl::Cleanup close = [&] {
    for (FakeAgent& agent : agents) agent.Close();
  };
  const auto all_joined = [&] {
    return client.Fleet().value_or(pb::FleetStatus()).agents_size() ==
           agent_count;
  };
  RETURN_IF_ERROR(Until(all_joined).status());

  ASSIGN_OR_RETURN(ObjectStore store,
                   ObjectStore::Open(folder.path() / "objects"));
  ASSIGN_OR_RETURN(const Oid tree, store.Write(ObjectStore::Kind::kTree, ""));
  pb::SweepSpec spec;
  spec.mutable_execution()->set_project("load");
  for (int arm = 0; arm < 2; ++arm)
    spec.mutable_execution()->add_arms()->mutable_source()->set_tree(tree);
  spec.mutable_comparison()->set_threshold(0.1);
  spec.mutable_comparison()->set_runs(runs / kTests / 2);
  const auto finish = [&](const std::string& id) -> absl::Status {
    ASSIGN_OR_RETURN(const pb::Report report,
                     client.Watch(id, /*owned=*/false));
    if (report.summary().runs() == runs) return absl::OkStatus();
    return absl::DataLossError(
        absl::StrCat(report.summary().runs(), " runs. ", report.error()));
  };

  const Instant start = Clock::now();
  ASSIGN_OR_RETURN(std::string id, client.Submit(store, spec));
  RETURN_IF_ERROR(finish(id));
  const double seconds = ToSeconds(Clock::now() - start);
  std::cout << absl::StrFormat(
      "%d agents, %d runs in %d leases: %.1f s, %.0f stored runs a second\n",
      agent_count, runs, leases.load(), seconds, runs / seconds);

  const uint64_t one_sweep = leases;
  ASSIGN_OR_RETURN(id, client.Submit(store, spec));
  RETURN_IF_ERROR(
      Until([&] { return leases > one_sweep + one_sweep * 3 / 4; }).status());
  server.Kill();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  const uint64_t before = leases;
  RETURN_IF_ERROR(server.Launch(join.address));
  ASSIGN_OR_RETURN(const double resumed,
                   Until([&] { return leases > before; }));
  ASSIGN_OR_RETURN(const double rejoined, Until(all_joined));
  RETURN_IF_ERROR(finish(id));
  server.Kill();
  std::cout << absl::StrFormat(
      "killed late in a second sweep: leasing again after %.1f s, all agents "
      "back after %.1f s, "
      "no run lost or doubled\nthe coordinator peaked at %.0f MB\n",
      resumed, resumed + rejoined, server.peak_megabytes());
  return absl::OkStatus();
}

}  // namespace
}  // namespace reprise

int main(int argc, char** argv) {
  int agents = 1'000;
  uint32_t runs = 1'000'000;
  if (argc < 2 || (argc > 2 && !absl::SimpleAtoi(argv[2], &agents)) ||
      (argc > 3 && !absl::SimpleAtoi(argv[3], &runs))) {
    std::cerr << "usage: fleet_load PATH_OF_REPRISE [AGENTS [RUNS]]\n";
    return 2;
  }
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  signal(SIGPIPE, SIG_IGN);
  spdlog::set_level(spdlog::level::off);
  reprise::QuietGrpc();
  const absl::Status status =
      reprise::Measure(std::filesystem::absolute(argv[1]), agents, runs);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
