#pragma once

#include <functional>
#include <random>
#include <vector>

#include "coordinator/verdicts/judge.h"
#include "tests/verdicts/machine.h"

namespace reprise {

// The truth about one simulated test.
struct Truth {
  double base_fails = 0;
  double head_fails = 0;
  // The chance that an attempt on head fails, sleeps and is made again.
  double head_retries = 0;
  double retry_seconds = 0.01;
  bool shared_seed = false;  // One draw decides the first attempt of both arms.
  bool plugin_reruns = false;  // In both arms, a failure gets one more attempt.
  double head_stretch = 1;     // Multiplies head's times.

  // Which recordings may lend their times.
  int extra_percent = 0;
  bool long_and_cpu_bound = false;  // Only CPU-bound work of 10 ms or more.
  double seconds = 0;               // If set, the median is scaled to this.
};

struct SweptTest {
  Judgement judgement;
  int rounds = 0;
};
using SweptTests = std::vector<SweptTest>;

// Runs sweeps the way the coordinator does, on times replayed from a random
// place in a recording. The same calls always give the same results.
class Simulation {
 public:
  explicit Simulation(Machine machine);

  // Whether the machine has a recording that fits.
  bool CanRun(const Truth& truth) const { return !Fitting(truth).empty(); }

  SweptTests Sweep(const std::vector<Truth>& tests, const Rules& rules = {});

  struct Summary {
    double share = 0;        // Of sweeps of which `counts` was true.
    int median_rounds = 0;   // Of the first test.
    double mean_rounds = 0;  // Of all tests.
  };
  Summary Repeat(int sweeps, const std::vector<Truth>& tests,
                 const std::function<bool(const SweptTests&)>& counts,
                 const Rules& rules = {});

 private:
  struct Source {
    Recording recording;
    double seconds = 0;
    bool cpu_bound = false;
  };
  struct Replay {
    const Source* source;
    size_t start;
    std::vector<Pair> rounds;
  };

  std::vector<const Source*> Fitting(const Truth& truth) const;
  void RunRound(const Truth& truth, Replay& replay);

  std::vector<Source> sources_;
  std::mt19937_64 random_{1};
};

// `first`, then unchanged tests that never fail, up to `size` in all.
std::vector<Truth> Suite(std::vector<Truth> first, size_t size);

// A test that fails at `rate` on both trees.
Truth Flaky(double rate, bool shared_seed = false);

// Questions to ask of a sweep.
std::function<bool(const SweptTests&)> FirstIs(Verdict verdict);
bool BlocksOrIsUnsure(const SweptTests& tests);
bool AllOk(const SweptTests& tests);

}  // namespace reprise
