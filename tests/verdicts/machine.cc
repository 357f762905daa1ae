#include "tests/verdicts/machine.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <sstream>
#include <utility>

namespace reprise {
namespace {

constexpr int kSyntheticRounds = 20'000;

struct Work {
  const char* name;
  double seconds;
  double cpu_share;
  double jitter;
  double stalls;  // The chance of a stall of tens of milliseconds.
};

Recording Synthesize(const Work& work, int extra_percent, double interrupted,
                     std::mt19937_64& random) {
  const auto chance = [&](double p) {
    return std::bernoulli_distribution(p)(random);
  };
  const auto about = [&](double mean) {
    return std::exponential_distribution(1 / mean)(random);
  };
  const auto run = [&](double seconds) {
    const double own = seconds * (1 + about(work.jitter));
    double wall = own;
    if (chance(interrupted)) wall += about(own / 2);
    if (chance(work.stalls)) wall += about(0.04);
    return Sample{.outcome = Outcome::kPass,
                  .wall = static_cast<float>(wall),
                  .cpu = static_cast<float>(own * work.cpu_share)};
  };

  Recording recording = {work.name, extra_percent, {}};
  double spell = 1;
  for (int round = 0; round < kSyntheticRounds; ++round) {
    if (chance(0.1)) spell = chance(0.3) ? 1 + about(0.25) : 1;
    const double seconds = work.seconds * spell;
    recording.rounds.push_back(
        {run(seconds), run(seconds * (1 + extra_percent / 100.0))});
  }
  return recording;
}

}  // namespace

Machine SyntheticMachine(double interrupted) {
  std::mt19937_64 random(1);
  Machine machine;
  for (const Work& work :
       {Work{"steady", 0.012, 1, 0.015, 0}, Work{"jittery", 0.01, 1, 0.03, 0},
        Work{"short", 0.006, 1, 0.03, 0},
        Work{"disk", 0.004, 0.2, 0.1, 0.12}}) {
    for (const int extra_percent : {0, 3}) {
      machine.push_back(Synthesize(work, extra_percent, interrupted, random));
    }
  }
  return machine;
}

std::optional<Machine> ReadMachine(std::istream& csv) {
  std::string line;
  if (!std::getline(csv, line) ||
      !line.starts_with("work,extra_percent,round,agent,"
                        "base_wall,base_cpu,head_wall,head_cpu")) {
    return std::nullopt;
  }
  std::map<std::pair<std::string, int>, std::map<int, Pair>> rounds;
  std::map<std::string, uint32_t> agents;
  while (std::getline(csv, line)) {
    // From the right, since a work may be a test whose name holds commas.
    std::string fields;
    for (int i = 0; i < 7; ++i) {
      const size_t comma = line.rfind(',');
      if (comma == std::string::npos) return std::nullopt;
      fields.insert(0, line.substr(comma + 1) + '\n');
      line.resize(comma);
    }
    std::istringstream in(fields);
    int extra_percent = 0;
    int round = 0;
    std::string agent;
    Pair pair = {{Outcome::kPass}, {Outcome::kPass}};
    in >> extra_percent >> round >> std::ws;
    std::getline(in, agent);
    in >> pair.base.wall >> pair.base.cpu >> pair.head.wall >> pair.head.cpu;
    if (!in) return std::nullopt;
    pair.agent = agents.emplace(agent, agents.size()).first->second;
    rounds[{line, extra_percent}][round] = pair;
  }

  Machine machine;
  for (const auto& [key, pairs] : rounds) {
    machine.push_back({key.first, key.second, {}});
    for (const auto& [round, pair] : pairs)
      machine.back().rounds.push_back(pair);
  }
  return machine;
}

}  // namespace reprise
