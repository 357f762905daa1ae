#pragma once

#include <map>
#include <string>
#include <vector>

#include "coordinator/verdicts/series.h"
#include "proto/report.pb.h"

namespace reprise {

// The timings of several calibrations, judged as one.
class CalibrationPool {
 public:
  void Add(const pb::Report& report);
  // Whether more would take too long to judge.
  bool full() const;
  pb::CalibrationReport Judge() const;

 private:
  // By work and extra percent.
  std::map<std::pair<std::string, uint32_t>, std::vector<Pair>> pairs_;
  uint32_t agents_ = 0;
  size_t timings_ = 0;
};

}  // namespace reprise
