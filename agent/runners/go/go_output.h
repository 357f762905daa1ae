#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/runners.pb.h"

namespace reprise {

// By the name of a test or subtest.
using GoOutcomes = std::map<std::string, pb::TestCase::Outcome>;

// From the lines that a test binary prints with -test.v. A result may follow
// output that has no last newline.
GoOutcomes ReadGoOutcomes(const std::vector<std::string>& lines);

// The panic, or else the last thing that the test logged.
std::string GoReason(const std::string& output);

}  // namespace reprise
