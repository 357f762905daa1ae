#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

namespace reprise {

// Some rounds of some tests. Its results come in one order: round by round,
// and within a round in the order of `items`.
struct Strip {
  // Indices of tests; or, for a listing, of selectors. A listing is never cut,
  // and has no results.
  std::vector<uint32_t> items;
  uint32_t first_round = 0;
  uint32_t end_round = 1;
  int purpose = 0;  // Opaque to the scheduler.
  bool listing = false;
  // Nothing else of the sweep runs on the agent meanwhile.
  bool exclusive = false;
  // Its rounds are best not cut apart.
  bool whole = false;
  // The only agent that may run it. Zero: any.
  uint64_t agent = 0;
  uint32_t attempt = 1;
  // How often an agent or slot died while running it.
  int losses = 0;

  uint64_t size() const {
    return listing ? 1 : uint64_t{end_round - first_round} * items.size();
  }

  // The positions from `begin` up to `end`, as at most three strips in order.
  std::vector<Strip> Slice(uint64_t begin, uint64_t end) const;
};

// What one round of each test is expected to take on a slot, in seconds.
class Costs {
 public:
  // From earlier sweeps; zero where unknown.
  void Assume(std::vector<float> seconds);
  void Learn(uint32_t test, double seconds);
  void LearnStartUp(double seconds);

  double Of(uint32_t test) const;
  double mean() const { return mean_; }
  // What a round costs before its first test.
  double start_up() const { return start_up_; }

 private:
  std::vector<float> seconds_;
  double mean_ = 0.02;
  double start_up_ = 0.3;
  uint64_t learnt_ = 0;
  uint64_t start_ups_ = 0;
};

// The work of a sweep that is not leased, cut into shards as slots come free.
class Backlog {
 public:
  void Add(Strip strip);
  // Work that came back goes first.
  void Return(std::vector<Strip> strips);
  void Clear();

  bool empty() const { return strips_.empty(); }
  // The first that `agent` may run, or null.
  const Strip* Next(uint64_t agent) const;
  // Drops the work of the agents for which `gone` is true.
  void DropPinned(const std::function<bool(uint64_t)>& gone);
  // In rounds of single tests.
  uint64_t size() const { return size_; }

  struct Shard {
    Strip strip;
    double expected_seconds = 0;
  };
  // Takes the next shard of `agent`, which must have one. Shards shrink as the
  // work runs out, so that `slots` slots end together, but stay worth their
  // start-up.
  Shard Cut(const Costs& costs, uint32_t slots, uint64_t agent);

 private:
  std::deque<Strip> strips_;
  uint64_t size_ = 0;
};

}  // namespace reprise
