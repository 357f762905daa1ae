#include "agent/runners/workload/workload_runner.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <ctime>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace reprise {
namespace {

// Each does `units` equal pieces of work; 100 take some 10 to 30 ms. False if
// it could not.
using Work = bool (*)(int units, const Path& temp);

bool Compute(int units, const Path& /*temp*/) {
  volatile uint64_t state = 1;
  for (int64_t step = 0; step < int64_t{units} * 150'000; ++step) {
    state = state * 6364136223846793005U + 1;
  }
  return true;
}

bool Allocate(int units, const Path& /*temp*/) {
  std::vector<std::map<uint32_t, std::string>> kept(units);
  for (auto& table : kept) {
    for (uint32_t key = 0; key < 1'500; ++key)
      table[key * 2654435761U].assign(100, 'x');
  }
  return true;
}

bool Write(int units, const Path& temp) {
  const Fd file(
      open((temp / "data").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const std::string block(4096, 'x');
  for (int unit = 0; unit < units; ++unit) {
    if (!WriteAll(file.get(), block).ok() || fdatasync(file.get()) != 0)
      return false;
  }
  return true;
}

const std::map<std::string, Work>& Works() {
  static const std::map<std::string, Work> works = {
      {"allocation", Allocate}, {"cpu", Compute}, {"io", Write}};
  return works;
}

struct Timing {
  double wall = 0;
  double cpu = 0;
};

Timing Now() {
  return {ToSeconds(Clock::now().time_since_epoch()),
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
}

class WorkloadRunner : public Runner {
 public:
  explicit WorkloadRunner(Workspace& workspace) : workspace_(workspace) {}

  absl::StatusOr<pb::Listing> List(std::span<const std::string> /*selectors*/,
                                   Arms arms) override {
    pb::Listing listing;
    for (const auto& [name, work] : Works()) {
      pb::Test& test = *listing.add_tests();
      test.set_name(name);
      test.mutable_arms()->Assign(arms.begin(), arms.end());
    }
    return listing;
  }

  void BeginRound(const Round& /*round*/, Arms /*arms*/) override {}

  // A process a run, as for a real test.
  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm) override {
    const Stage& stage = workspace_.stage(arm);
    Environment environment = stage.environment();
    int extra = 0;
    std::ignore =
        absl::SimpleAtoi(environment["REPRISE_EXTRA_PERCENT"], &extra);
    ASSIGN_OR_RETURN(const Pipe pipe, MakePipe());
    const pid_t pid = fork();
    if (pid < 0) return SystemError("start a process");
    if (pid == 0) {
      const Timing start = Now();
      const bool done = Works().at(test.name())(100 + std::clamp(extra, 0, 100),
                                                stage.temp());
      const Timing end = Now();
      const Timing took{end.wall - start.wall, end.cpu - start.cpu};
      _exit(done && write(pipe.write.get(), &took, sizeof took) > 0 ? 0 : 1);
    }
    const double timeout = workspace_.execution().timeout_seconds();
    Instant deadline = Clock::now() + FromSeconds(timeout);
    ASSIGN_OR_RETURN(
        const auto woken,
        workspace_.supervisor().Await({.pid = pid, .deadline = &deadline}));
    Supervisor::KillAll();
    pb::Run run;
    Timing took;
    if (!woken.exit) {
      FailByEnding(std::nullopt, timeout, run);
    } else if (woken.exit->wait_status != 0 ||
               read(pipe.read.get(), &took, sizeof took) <= 0) {
      FailByEnding(woken.exit->wait_status, timeout, run);
    } else {
      run.set_outcome(pb::Run::PASSED);
      run.set_wall_seconds(took.wall);
      run.set_cpu_seconds(took.cpu);
    }
    return run;
  }

 private:
  Workspace& workspace_;
};

}  // namespace

std::unique_ptr<Runner> MakeWorkloadRunner(Workspace& workspace) {
  return std::make_unique<WorkloadRunner>(workspace);
}

}  // namespace reprise
