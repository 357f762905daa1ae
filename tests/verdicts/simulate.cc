// Prints the error rates in docs/verdicts.md.
//
//   verdicts_simulate [--crowded | TIMINGS.csv]

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cstdio>
#include <exception>
#include <fstream>
#include <string>

#include "tests/verdicts/machine.h"
#include "tests/verdicts/simulation.h"

namespace reprise {
namespace {

constexpr int kSweeps = 1000;
constexpr int kManySweeps = 5000;
constexpr size_t kTests = 50;

using Question = std::function<bool(const SweptTests&)>;

class Table {
 public:
  explicit Table(Machine machine) : simulation_(std::move(machine)) {}

  Simulation::Summary Row(const char* name, const std::vector<Truth>& tests,
                          const Question& question, const Rules& rules = {},
                          int sweeps = kSweeps) {
    if (!std::ranges::all_of(tests, [&](const Truth& truth) {
          return simulation_.CanRun(truth);
        })) {
      std::printf("%-66s no recording fits\n", name);
      return {};
    }
    if (tests.size() == 1) sweeps = kManySweeps;
    const auto summary = simulation_.Repeat(sweeps, tests, question, rules);
    std::printf("%-66s %6.2f%% %6d %6.1f\n", name, 100 * summary.share,
                summary.median_rounds, summary.mean_rounds);
    return summary;
  }

  // One test of interest, in a sweep of unchanged ones.
  void Finds(const char* name, const Truth& truth, Verdict verdict,
             const Rules& rules = {}) {
    Row(name, Suite({truth}, kTests), FirstIs(verdict), rules);
  }

 private:
  Simulation simulation_;
};

void Heading(const char* text) {
  std::printf("\n%-66s %7s %6s %6s\n", text, "sweeps", "median", "mean");
}

// The runs that an exact sign test, looking once and given the sweep's whole
// 1%, needs to find a new failure rate of 20% as often: seven failures.
int FixedRunsToFindAFlake(double found) {
  int runs = 7;
  while (runs < 1000 && cdf(boost::math::binomial(runs, 0.2), 6) > 1 - found)
    ++runs;
  return runs;
}

void PrintUnchanged(Table& table) {
  Heading("50 unchanged tests: blocks or is unsure");
  const auto row = [&](const char* name, const std::vector<Truth>& flaky) {
    table.Row(name, Suite(flaky, kTests), BlocksOrIsUnsure);
  };
  row("none flaky", {});
  row("five flaky at 1 to 30%",
      {Flaky(0.3), Flaky(0.2), Flaky(0.1), Flaky(0.05), Flaky(0.01)});
  row("ten flaky at 1%", std::vector(10, Flaky(0.01)));
  row("ten flaky at 10%", std::vector(10, Flaky(0.1)));
  row("ten flaky at 50%", std::vector(10, Flaky(0.5)));
  row("ten flaky at 10%, by the shared seed",
      std::vector(10, Flaky(0.1, true)));
  Truth rerun = Flaky(0.2, true);
  rerun.plugin_reruns = true;
  row("ten flaky at 20%, which a plugin reruns once", std::vector(10, rerun));
}

void PrintChanged(Table& table) {
  using enum Verdict;
  Heading("One changed test among 50");
  const Truth flake = {.head_fails = 0.2};
  table.Finds("fails 0 -> 20%: flaky", flake, kFlaky);
  table.Row("  beside five flaky tests",
            Suite({flake, Flaky(0.3), Flaky(0.2), Flaky(0.1), Flaky(0.05),
                   Flaky(0.01)},
                  kTests),
            FirstIs(kFlaky));
  table.Finds("fails 0 -> 10%: flaky", {.head_fails = 0.1}, kFlaky);
  table.Finds("fails 2 -> 10%: flaky", {.base_fails = 0.02, .head_fails = 0.1},
              kFlaky);
  table.Finds("fails 30 -> 50%: flaky", {.base_fails = 0.3, .head_fails = 0.5},
              kFlaky);
  table.Finds("fails 30%, hidden by a 10 ms retry: masked",
              {.base_fails = 0.3, .head_retries = 0.3}, kMasked);
  table.Finds("  by the shared seed",
              {.base_fails = 0.3, .head_retries = 0.3, .shared_seed = true},
              kMasked);
  table.Finds("fails 10%, hidden by a 10 ms retry: masked",
              {.base_fails = 0.1, .head_retries = 0.1}, kMasked);
  table.Finds("fails 30%, really fixed: masked", {.base_fails = 0.3}, kMasked);
  const Truth slowed = {.head_stretch = 1.2, .long_and_cpu_bound = true};
  table.Finds("CPU-bound, 20% slower: slower", slowed, kSlower);
  table.Finds("CPU-bound, 3% slower, --threshold 1.5: slower",
              {.extra_percent = 3, .long_and_cpu_bound = true}, kSlower,
              {.threshold = 0.015});
  table.Finds("CPU-bound, 5% slower: slower",
              {.head_stretch = 1.05, .long_and_cpu_bound = true}, kSlower);

  Heading("Two changed tests among 50");
  const auto both = table.Row(
      "fails 0 -> 20%, and 20% slower: both found",
      Suite({flake, slowed}, kTests),
      [](const SweptTests& tests) {
        return tests[0].judgement.verdict == kFlaky &&
               tests[1].judgement.verdict == kSlower;
      },
      {}, kManySweeps);
  const int fixed = FixedRunsToFindAFlake(both.share);
  std::printf(
      "a fixed N that finds the flake as often: %d; the mean is %.2f of it\n",
      fixed, both.mean_rounds / fixed);
}

void PrintAlone(Table& table) {
  using enum Verdict;
  Heading("Small sweeps");
  const auto quick = [&](const char* name, Truth truth, Verdict verdict) {
    truth.seconds = 0.0005;
    truth.retry_seconds = 0.2;
    table.Row(name, {truth}, FirstIs(verdict));
  };
  quick("fails 0 -> 40%: flaky", {.head_fails = 0.4}, kFlaky);
  quick("fails 40 -> 0%: fixed", {.base_fails = 0.4}, kFixed);
  quick("fails 30% on both: inherited", Flaky(0.3), kInherited);
  quick("  by the shared seed", Flaky(0.3, true), kInherited);
  quick("fails 70%, hidden by a 200 ms retry: masked",
        {.base_fails = 0.7, .head_retries = 0.7}, kMasked);
  quick("fails 30%, hidden by a 200 ms retry: masked",
        {.base_fails = 0.3, .head_retries = 0.3}, kMasked);
  table.Row(
      "20 -> 26 ms: slower",
      {{.head_stretch = 1.3, .long_and_cpu_bound = true, .seconds = 0.02}},
      FirstIs(kSlower));
  table.Row(
      "26 -> 20 ms: faster",
      {{.head_stretch = 1 / 1.3, .long_and_cpu_bound = true, .seconds = 0.026}},
      FirstIs(kFaster));
  std::vector<Truth> forty;
  for (int i = 1; i <= 40; ++i) {
    forty.push_back({.long_and_cpu_bound = true, .seconds = i * 0.00025});
  }
  table.Row("forty unchanged tests of up to 10 ms: all ok", forty, AllOk);
}

std::optional<Machine> ChooseMachine(const std::string& argument) {
  if (argument.empty()) return SyntheticMachine();
  if (argument == "--crowded") return SyntheticMachine(/*interrupted=*/0.6);
  std::ifstream csv(argument);
  return ReadMachine(csv);
}

}  // namespace
}  // namespace reprise

int main(int argc, char** argv) try {
  auto machine = reprise::ChooseMachine(argc > 1 ? argv[1] : "");
  if (argc > 2 || !machine) {
    std::fputs(
        "usage: verdicts_simulate [--crowded | TIMINGS.csv]\n"
        "TIMINGS.csv is a file that `reprise calibrate --csv` wrote.\n",
        stderr);
    return 2;
  }
  std::printf(
      "%d sweeps a row, or %d with one test, or two changed ones.\n"
      "Rounds: the median of the first test, the mean of "
      "all.\n",
      reprise::kSweeps, reprise::kManySweeps);
  reprise::Table table(*std::move(machine));
  reprise::PrintUnchanged(table);
  reprise::PrintChanged(table);
  reprise::PrintAlone(table);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
