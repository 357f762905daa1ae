#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "review/scan/rules.h"
#include "review/scan/scan.h"

namespace reprise::scan {

// A rule's match on a changed line, in base or in head.
struct Finding {
  const Rule* rule = nullptr;
  const FileChange* file = nullptr;
  // Counted over the whole change.
  uint32_t hunk = 0;
  // Its index in the source.
  size_t statement = 0;
  // As for a hit.
  uint32_t line = 0;
  bool in_test = false;
  // For a person.
  std::string text;
  std::string value;
  // What it does: the value, or else the matched code.
  std::string effect;
  // Equal for two findings if one is the other, moved.
  std::string signature;
  // Its code without comments.
  std::string literal;
  // Masked; only under a rule on removal.
  std::string code;
};

// An added line that has a rule's word and is no finding.
struct Mention {
  const FileChange* file = nullptr;
  uint32_t line = 0;
  absl::string_view rule;
  absl::string_view why;
  std::string text;
};

// In the order of the files, and of their statements.
struct Findings {
  std::vector<Finding> base;
  std::vector<Finding> head;
  std::vector<Mention> mentions;
  uint32_t hunks = 0;
};

// Adds those of `file`, which must outlive them, as must the rules.
absl::Status AddFindings(const Rules& rules, const FileChange& file,
                         Findings& findings);

}  // namespace reprise::scan
