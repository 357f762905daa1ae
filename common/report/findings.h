#pragma once

#include <string>
#include <vector>

#include "proto/report.pb.h"

// What a report says, in words that every format shares. Users' text is left as
// it is: each format makes it safe in its own way.

namespace reprise {

struct Finding {
  enum Level { kBlocks, kUnsure, kNotice, kFine };
  Level level = kNotice;
  // A verdict, a scan's rule, a guard's name, or such as "expired".
  std::string kind;
  // The test or the place that it is about.
  std::string subject;
  std::string headline;
  std::vector<std::string> details;
  // What a failed run printed, or a diff.
  std::string output;
  // Where to look. Empty if no file is known.
  std::string file;
  uint32_t line = 1;
  // In the report, if it is a row's.
  const pb::Row* row = nullptr;

  // The headline and the details, a line each.
  std::string Message() const;
};

// "main 3f2a91c .. work tree, 3 tests, 212 runs on 2 agents, 4.1 s"
std::string Title(const pb::Report& report);
// "1 finding blocks."
std::string Conclusion(const pb::Report& report);

// Its details leave out the failures, which are in the row.
Finding RowFinding(const pb::Report& report, const pb::Row& row);
// From `report.review`: freezes, guards, hits, and what was not tested.
std::vector<Finding> ReviewFindings(const pb::Report& report);

// One for each row and for all else, the gravest first. A report whose exit
// status is not 0 has one that blocks or is unsure.
std::vector<Finding> AllFindings(const pb::Report& report);

}  // namespace reprise
