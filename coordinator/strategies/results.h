#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "coordinator/verdicts/series.h"
#include "proto/run.pb.h"

namespace reprise {

// One run, small enough to keep ten million in memory.
struct Cell {
  Sample sample;
  float import_wall = 0;
  float import_cpu = 0;
  float peak_memory_bytes = 0;
  uint64_t fingerprint = 0;
  uint32_t seed = 0;
  uint32_t summary = 0;  // See Results::summary.
  uint32_t agent = 0;
  uint8_t exit_status = 0;
  uint8_t mode : 2 = 0;  // pb::Run::Mode
  bool timed_out : 1 = false;
  bool contention : 1 = false;
  bool crowded : 1 = false;
};

// The runs of one test for one purpose. Rounds may arrive in any order.
class Rounds {
 public:
  // Of these arms, in ascending order.
  explicit Rounds(std::vector<uint32_t> arms) : arms_(std::move(arms)) {}

  // One past the last round that is there.
  uint32_t extent() const { return cells_.size() / arms_.size(); }
  bool Has(uint32_t round) const;
  // An absent outcome stands for a run that is not there.
  const Cell& at(uint32_t round, uint32_t arm) const;
  Cell& Add(uint32_t round, uint32_t arm);

  // The rounds that are there, in order; at most `limit`. With `gapless`, only
  // those before the first that is missing.
  std::vector<uint32_t> Present(bool gapless,
                                uint32_t limit = UINT32_MAX) const;

  // Two arms of the given rounds.
  std::vector<Pair> Pairs(std::span<const uint32_t> rounds, uint32_t base,
                          uint32_t head) const;

 private:
  std::vector<uint32_t> arms_;
  std::vector<Cell> cells_;
};

// All that a sweep has found out so far.
class Results {
 public:
  explicit Results(pb::Listing listing);

  // What the engine tells a strategy besides the runs.
  struct Surroundings {
    // Of the agents that could run the sweep now.
    uint32_t slots = 1;
    std::vector<std::string> agents;
    // The output that was kept under a fingerprint.
    std::function<std::string(uint64_t)> text = [](uint64_t) { return ""; };
  };
  Surroundings surroundings;

  const pb::Listing& listing() const { return listing_; }
  // The tests that were listed come first, and then the trials.
  uint32_t tests() const { return listing_.tests_size() - trials_.size(); }
  uint32_t tests_and_trials() const { return listing_.tests_size(); }
  std::optional<uint32_t> FindTrial(const std::string& label) const;
  uint32_t AddTrial(const pb::Test& trial);
  const pb::Test& test(uint32_t index) const {
    return listing_.tests(static_cast<int>(index));
  }
  const Rounds& rounds(uint32_t test, pb::Purpose purpose) const {
    return rounds_[purpose][test];
  }
  const std::string& summary(const Cell& cell) const {
    return summaries_[cell.summary];
  }
  // Why a test was not forked after collection; empty if it was.
  std::string hazard(uint32_t test) const;

  uint64_t runs() const { return runs_; }
  uint64_t failures() const { return failures_; }

  void Add(uint32_t test, pb::Purpose purpose, uint32_t round, uint32_t agent,
           const pb::Run& run, const std::string& hazard);

 private:
  void Index(uint32_t place);

  pb::Listing listing_;
  absl::flat_hash_map<std::string, uint32_t> trials_;
  std::array<std::vector<Rounds>, pb::Purpose_ARRAYSIZE> rounds_;
  std::vector<std::string> summaries_;
  absl::flat_hash_map<std::string, uint32_t> summary_numbers_;
  absl::flat_hash_map<uint32_t, std::string> hazards_;
  uint64_t runs_ = 0;
  uint64_t failures_ = 0;
};

}  // namespace reprise
