#pragma once

#include <string>

#include "common/base/clock.h"
#include "proto/report.pb.h"

namespace reprise {

// Shows a sweep's progress on stderr: as a bar on a terminal, and elsewhere as
// a line when it starts to wait, and every half minute.
class ProgressLine {
 public:
  ProgressLine();
  // Erases the bar.
  ~ProgressLine();

  void Update(const pb::Progress& progress);

 private:
  bool live_;
  bool drawn_ = false;
  std::string activity_;
  Instant activity_since_;
  std::string said_;
  Instant said_at_ = Clock::now();
};

// "[#####     ] 120/400, 3 failed runs, about 4.0 s left". No bar if `cells` is
// 0.
std::string Describe(const pb::Progress& progress, size_t cells);

}  // namespace reprise
