// Fills a store with runs, and times `reprise history` on it, from the start of
// the process to its end.
//
// Usage: history_load PATH_OF_REPRISE [TESTS [ROUNDS [RUNS]]]
#include <iostream>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/process.h"
#include "coordinator/store/store.h"

namespace reprise {
namespace {

constexpr double kTargetSeconds = 0.2;

struct Shape {
  uint32_t tests = 2'500;
  uint32_t rounds = 20;
  uint32_t runs = 10'000'000;

  uint32_t sweeps() const { return std::max(1U, runs / (2 * tests * rounds)); }
};

std::string NameOf(uint32_t test) {
  return absl::StrFormat("tests/part_%d/test_file_%d.py::test_case_%d",
                         test / 1'000, test / 50, test);
}

pb::SweepSpec SpecOf(uint32_t sweep) {
  pb::SweepSpec spec;
  spec.mutable_comparison();
  spec.mutable_execution()->set_project("load");
  for (const uint32_t commit : {sweep, sweep + 1}) {
    spec.mutable_execution()->add_arms()->mutable_source()->set_commit(
        absl::StrFormat("%-20d", commit));
  }
  return spec;
}

// One test in ten turns flaky, each at its own commit.
absl::Status AddSweep(Store& store, const Shape& shape, uint32_t sweep,
                      std::mt19937& random) {
  pb::Report report;
  report.set_id(absl::StrCat("s", sweep));
  const int64_t created = 1'700'000'000 + int64_t{60} * sweep;
  report.mutable_summary()->set_created(
      Timestamp(absl::FromUnixSeconds(created)));
  report.mutable_summary()->set_state(pb::Summary::finished);
  ASSIGN_OR_RETURN(
      const SweepNumber number,
      store.AddSweep(report.id(), SpecOf(sweep), report.summary(), created));
  for (uint32_t test = 0; test < shape.tests; ++test)
    report.add_tests()->set_test(NameOf(test));
  for (uint32_t round = 0; round < shape.rounds; ++round) {
    for (uint32_t run = 0; run < 2 * shape.tests; ++run) {
      const uint32_t test = run / 2;
      const uint32_t arm = run % 2;
      const bool fails = test % 10 == 0 &&
                         sweep + arm > test / 10 % shape.sweeps() &&
                         random() % 5 == 0;
      StoredRun stored{.round = round, .test = test};
      stored.run.set_arm(arm);
      stored.run.set_outcome(fails ? pb::Run::FAILED : pb::Run::PASSED);
      stored.run.set_wall_seconds(0.01);
      store.AddRun(number, std::move(stored));
      pb::Row& row = *report.mutable_tests(static_cast<int>(test));
      pb::Tally& tally = arm == 0 ? *row.mutable_base() : *row.mutable_head();
      tally.set_runs(round + 1);
      tally.set_failures(tally.failures() + (fails ? 1 : 0));
      tally.set_passes(tally.runs() - tally.failures());
      tally.set_p50_seconds(0.01);
    }
    if (shape.tests >= 1'000) RETURN_IF_ERROR(store.Flush());
  }
  RETURN_IF_ERROR(store.Flush());
  const Instant start = Clock::now();
  store.EndSweep(number, std::move(report));
  RETURN_IF_ERROR(store.Flush());
  if (sweep + 1 == shape.sweeps()) {
    std::cout << "storing the last report and its history: "
              << FormatSeconds(ToSeconds(Clock::now() - start)) << "\n";
  }
  return absl::OkStatus();
}

absl::StatusOr<double> SlowestOfFive(const Command& command) {
  double slowest = 0;
  for (int time = 0; time < 5; ++time) {
    const Instant start = Clock::now();
    ASSIGN_OR_RETURN(const Finished done, RunTool(command));
    slowest = std::max(slowest, ToSeconds(Clock::now() - start));
    if (done.status != 0) return absl::InternalError(done.err);
  }
  return slowest;
}

absl::Status Load(const Path& program, const Shape& shape) {
  ASSIGN_OR_RETURN(const TempFolder home,
                   TempFolder::Make(SystemTempFolder(), "history-load-"));
  {
    ASSIGN_OR_RETURN(const auto store, Store::Open(home.path()));
    std::mt19937 random(1);
    for (uint32_t sweep = 0; sweep < shape.sweeps(); ++sweep)
      RETURN_IF_ERROR(AddSweep(*store, shape, sweep, random));
  }
  std::cout << 2 * shape.tests * shape.rounds * shape.sweeps() << " runs of "
            << shape.tests << " tests in " << shape.sweeps() << " sweeps\n";
  double worst = 0;
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{
           {"--projects"},
           {"--limit=20"},
           {"--limit=500"},
           {NameOf(0)},
           {NameOf(shape.tests - 1), "--limit=5000"},
           {"tests/part_0", "--limit=500"},
           {"--search=case_1", "--limit=500"},
           {"--search=absent"}}) {
    Command command{{program, "history", "--local", "--project=load"},
                    home.path()};
    command.environment["REPRISE_HOME"] = home.path();
    command.arguments.append_range(words);
    ASSIGN_OR_RETURN(const double seconds, SlowestOfFive(command));
    std::cout << absl::StrFormat("%4.0f ms  history %s\n", 1e3 * seconds,
                                 absl::StrJoin(words, " "));
    worst = std::max(worst, seconds);
  }
  return worst < kTargetSeconds
             ? absl::OkStatus()
             : absl::InternalError("a query took 200 ms or more");
}

}  // namespace
}  // namespace reprise

int main(int argc, char** argv) {
  reprise::Shape shape;
  bool usable = argc >= 2 && argc <= 5;
  uint32_t* const sizes[] = {&shape.tests, &shape.rounds, &shape.runs};
  for (int at = 2; usable && at < argc; ++at)
    usable = absl::SimpleAtoi(argv[at], sizes[at - 2]) && *sizes[at - 2] > 0;
  const absl::Status status =
      usable
          ? reprise::Load(std::filesystem::absolute(argv[1]), shape)
          : absl::InvalidArgumentError(
                "usage: history_load PATH_OF_REPRISE [TESTS [ROUNDS [RUNS]]]");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
