#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/scheduler/backlog.h"
#include "coordinator/strategies/strategy.h"

// From selectors to tests, and from wants to work. All pure.

namespace reprise {

// Refuses what no agent should be sent.
absl::Status Validate(const pb::SweepSpec& spec);

// The rounds that the sweep wants of each test that passes.
uint32_t FixedRuns(const pb::SweepSpec& spec);

// Listings for the selectors from `first` on, of a size to spread over slots. A
// file's selectors stay together.
std::vector<Strip> ListingStrips(const std::vector<std::string>& selectors,
                                 size_t first, uint32_t slots);

// Puts the parts of a listing into one order with no test twice. Refuses one
// that is too long, or in which a selector found nothing.
absl::StatusOr<pb::Listing> SettleListing(const pb::SweepSpec& spec,
                                          pb::Listing listing);

// The work that `wants` still needs, and any gap that a restart has left. Tests
// that need the same rounds share a strip, and so an interpreter; the longest
// go first, with a file's tests together. A trial whose agent is not among
// `agents` is left out.
std::vector<Strip> MissingWork(
    const pb::SweepSpec& spec, const Results& results,
    const std::vector<Want>& wants, const Costs& costs,
    const std::map<std::string, uint64_t>& agents = {});

}  // namespace reprise
