#include "tests/verdicts/simulation.h"

#include <algorithm>
#include <utility>

#include "coordinator/verdicts/speed.h"

namespace reprise {
namespace {

void Stretch(Sample& run, double factor) {
  run.wall *= static_cast<float>(factor);
  run.cpu *= static_cast<float>(factor);
}

}  // namespace

Simulation::Simulation(Machine machine) {
  for (Recording& recording : machine) {
    const Speed speed = CompareSpeed(recording.rounds, 0, 0);
    if (!speed.ratios) continue;
    sources_.push_back({std::move(recording), speed.ratios->base_p50_seconds,
                        speed.cpu_bound});
  }
}

std::vector<const Simulation::Source*> Simulation::Fitting(
    const Truth& truth) const {
  std::vector<const Source*> fitting;
  for (const Source& source : sources_) {
    if (source.recording.extra_percent == truth.extra_percent &&
        (!truth.long_and_cpu_bound ||
         (source.cpu_bound && source.seconds >= kFloorSeconds))) {
      fitting.push_back(&source);
    }
  }
  return fitting;
}

void Simulation::RunRound(const Truth& truth, Replay& replay) {
  const std::vector<Pair>& recorded = replay.source->recording.rounds;
  Pair pair = recorded[(replay.start + replay.rounds.size()) % recorded.size()];
  const double scale =
      truth.seconds > 0 ? truth.seconds / replay.source->seconds : 1;
  Stretch(pair.base, scale);
  Stretch(pair.head, scale * truth.head_stretch);

  std::uniform_real_distribution<double> luck;
  const double base_luck = luck(random_);
  double head_luck = truth.shared_seed ? base_luck : luck(random_);
  const auto attempt = [&](Sample& run, double first_luck, double fails) {
    if (first_luck >= fails) return;
    run.retried = truth.plugin_reruns && luck(random_) >= fails;
    if (!run.retried) run.outcome = Outcome::kFail;
  };
  attempt(pair.base, base_luck, truth.base_fails);
  attempt(pair.head, head_luck, truth.head_fails);
  while (head_luck < truth.head_retries) {
    pair.head.wall += static_cast<float>(truth.retry_seconds);
    head_luck = luck(random_);
  }
  replay.rounds.push_back(pair);
}

SweptTests Simulation::Sweep(const std::vector<Truth>& tests,
                             const Rules& rules) {
  std::vector<Replay> replays;
  for (const Truth& truth : tests) {
    const std::vector<const Source*> fitting = Fitting(truth);
    const Source* source = fitting[random_() % fitting.size()];
    replays.push_back(
        {source, random_() % source->recording.rounds.size(), {}});
  }

  std::vector<Subject> subjects(tests.size());
  SweptTests swept(tests.size());
  for (bool ran = true; std::exchange(ran, false);) {
    const std::vector<Judgement> judgements = Judge(subjects, rules);
    for (size_t i = 0; i < tests.size(); ++i) {
      swept[i].judgement = judgements[i];
      for (; swept[i].rounds < judgements[i].wanted_rounds; ++swept[i].rounds) {
        RunRound(tests[i], replays[i]);
        ran = true;
      }
      subjects[i].rounds = replays[i].rounds;
    }
  }
  return swept;
}

Simulation::Summary Simulation::Repeat(
    int sweeps, const std::vector<Truth>& tests,
    const std::function<bool(const SweptTests&)>& counts, const Rules& rules) {
  int counted = 0;
  double all_rounds = 0;
  std::vector<int> first_rounds;
  for (int i = 0; i < sweeps; ++i) {
    const SweptTests swept = Sweep(tests, rules);
    counted += counts(swept);
    first_rounds.push_back(swept[0].rounds);
    for (const SweptTest& test : swept) all_rounds += test.rounds;
  }
  std::ranges::sort(first_rounds);
  return {static_cast<double>(counted) / sweeps, first_rounds[sweeps / 2],
          all_rounds / sweeps / static_cast<double>(tests.size())};
}

std::vector<Truth> Suite(std::vector<Truth> first, size_t size) {
  first.resize(size);
  return first;
}

Truth Flaky(double rate, bool shared_seed) {
  return {.base_fails = rate, .head_fails = rate, .shared_seed = shared_seed};
}

std::function<bool(const SweptTests&)> FirstIs(Verdict verdict) {
  return [verdict](const SweptTests& tests) {
    return tests[0].judgement.verdict == verdict;
  };
}

bool BlocksOrIsUnsure(const SweptTests& tests) {
  return std::ranges::any_of(tests, [](const SweptTest& test) {
    return test.judgement.verdict <= Verdict::kUnsure;
  });
}

bool AllOk(const SweptTests& tests) {
  return std::ranges::all_of(tests, [](const SweptTest& test) {
    return test.judgement.verdict == Verdict::kOk;
  });
}

}  // namespace reprise
