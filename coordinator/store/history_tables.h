#pragma once

#include <optional>
#include <string>

#include "coordinator/store/database.h"
#include "proto/history.pb.h"

// The history's tables. All of this throws, as queries do.

namespace reprise {

// Adds what an ended sweep showed, from its stored report. Only a finished
// sweep or gate gives points, and a bisection names a first bad commit.
void AddToHistory(Database& database, int64_t sweep);

// The same for every ended sweep, in a store that had no history.
void FillHistory(Database& database);

struct KnownTest {
  int64_t number = 0;
  // Kept only while the test is flaky or broken.
  std::optional<pb::Standing> standing;
};
std::optional<KnownTest> FindKnownTest(Database& database, int64_t project,
                                       const std::string& name);

// Works it out from the points. A first bad commit that `test` has outlasts
// the points that showed it.
pb::Standing WorkOutStanding(Database& database, const std::string& name,
                             const KnownTest& test);

// A point of this arm, without a test's numbers.
pb::TestHistory::Point LoadArm(Database& database, int64_t arm);

}  // namespace reprise
