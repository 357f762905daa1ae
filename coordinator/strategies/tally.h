#pragma once

#include <span>

#include "coordinator/strategies/results.h"
#include "proto/report.pb.h"

namespace reprise {

// Counts one arm's runs in the rounds `which`. A failure's text is left for the
// store to fill in, by its fingerprint.
pb::Tally TallyOf(const Results& results, const Rounds& rounds,
                  std::span<const uint32_t> which, uint32_t arm);

}  // namespace reprise
