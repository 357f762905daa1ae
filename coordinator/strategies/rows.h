#pragma once

#include <vector>

#include "coordinator/strategies/results.h"
#include "coordinator/verdicts/judge.h"
#include "proto/report.pb.h"

// The rows of a comparison's report.

namespace reprise {

inline constexpr uint32_t kBase = 0;
inline constexpr uint32_t kHead = 1;

// The runs that a row is judged on.
struct Basis {
  uint32_t test = 0;
  pb::Purpose purpose = pb::MEASURE;
  std::vector<uint32_t> rounds;
};

const char* ModeOf(const Rounds& rounds, const Basis& basis, uint32_t arm);

// `report` gives the agents' names.
pb::Row TestRow(const Results& results, const Basis& basis,
                const Judgement& judgement, const pb::Report& report);

// For the time that the file of `basis.test` takes to import.
pb::Row ImportRow(const Results& results, const Basis& basis, Series pairs,
                  const Judgement& judgement);

// Every test is broken when head does not build.
void AddUnbuiltRows(const Results& results, pb::Report& report);

void NoteBuildFailures(const Results& results, pb::Report& report);

}  // namespace reprise
