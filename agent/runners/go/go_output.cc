#include "agent/runners/go/go_output.h"

#include <re2/re2.h>

namespace reprise {

GoOutcomes ReadGoOutcomes(const std::vector<std::string>& lines) {
  static const RE2 kResult(R"(--- (PASS|FAIL|SKIP): (\S+) \(\d+\.\d+s\)$)",
                           RE2::Latin1);
  GoOutcomes outcomes;
  std::string word;
  std::string name;
  for (const std::string& line : lines) {
    if (!RE2::PartialMatch(line, kResult, &word, &name)) continue;
    outcomes[name] = word == "PASS"   ? pb::TestCase::PASSED
                     : word == "FAIL" ? pb::TestCase::FAILED
                                      : pb::TestCase::SKIPPED;
  }
  return outcomes;
}

std::string GoReason(const std::string& output) {
  static const RE2 kPanic(
      R"((?m)^((?:panic|fatal error): .*|WARNING: DATA RACE))", RE2::Latin1);
  static const RE2 kLogged(R"((?m)    (\S+\.go:\d+: .*(?:\n {8}.*)*))",
                           RE2::Latin1);
  std::string reason;
  if (RE2::PartialMatch(output, kPanic, &reason)) return reason;
  re2::StringPiece rest(output);
  while (RE2::FindAndConsume(&rest, kLogged, &reason)) {
  }
  return reason;
}

}  // namespace reprise
