#pragma once

#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/verdicts/series.h"

namespace reprise {

// Passing rounds of some work, with `extra_percent` more of it on head.
struct Recording {
  std::string work;
  int extra_percent = 0;
  std::vector<Pair> rounds;
};

// The timing noise that simulated sweeps run on.
using Machine = std::vector<Recording>;

// Three CPU-bound works and one that waits, each unchanged and with 3% more.
// The machine has slow spells that both arms share, and delays single runs with
// the chance `interrupted`, by half of their time on average.
Machine SyntheticMachine(double interrupted = 0.15);

// Reads the CSV of `reprise calibrate --csv`; nullopt if it is not that.
std::optional<Machine> ReadMachine(std::istream& csv);

}  // namespace reprise
