#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "proto/spec.pb.h"

namespace reprise {

// Each setting of a suite is a list of words, parted by zero bytes.
inline std::vector<std::string> SuiteWords(const pb::Suite& suite,
                                           const std::string& key) {
  const auto found = suite.settings().find(key);
  if (found == suite.settings().end()) return {};
  return absl::StrSplit(found->second, absl::ByChar('\0'));
}

inline void SetSuiteWords(pb::Suite& suite, const std::string& key,
                          const std::vector<std::string>& words) {
  if (words.empty()) return;
  (*suite.mutable_settings())[key] = absl::StrJoin(words, std::string(1, '\0'));
}

// Whether `runner` runs any of the tests.
inline bool UsesRunner(const pb::Execution& execution,
                       const std::string& runner) {
  return execution.runner() == runner ||
         std::ranges::contains(execution.suites(), runner, &pb::Suite::runner);
}

// Whether the tests may be Python's.
inline bool MayUsePython(const pb::Execution& execution) {
  return execution.suites().empty() || UsesRunner(execution, "pytest") ||
         UsesRunner(execution, "junit");
}

}  // namespace reprise
