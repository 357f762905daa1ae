#pragma once

#include <string>
#include <vector>

#include "proto/report.pb.h"
#include "proto/spec.pb.h"

namespace reprise {

// Compares a gate's results with its baseline. With none, nothing departs.
class BaselineCheck {
 public:
  explicit BaselineCheck(const pb::SweepSpec& spec);

  // Whether the baseline has another group than `key` for the test or command.
  bool Departs(const std::string& test, const std::string& key) const;
  // Says so in `row`, and how `terms` differ from those of the baseline.
  void NoteDeparture(const std::string& test, const std::string& key,
                     const pb::Baseline& terms, pb::Row& row) const;

  // Adds a blocking row for each selected test of the baseline that has none.
  void AddLostTests(pb::Report& report) const;

 private:
  // Empty if there is none.
  std::string Expected(const std::string& test) const;

  pb::Baseline against_;
  // None: all tests.
  std::vector<std::string> selectors_;
};

}  // namespace reprise
