#include "agent/runners/cargo/cargo_output.h"

#include <re2/re2.h>

#include <algorithm>

#include "agent/runners/suite/output.h"

namespace reprise {

std::optional<pb::TestCase> ReadCargoWord(const std::vector<std::string>& lines,
                                          const std::string& output) {
  static const RE2 kSummary(
      R"(^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored)");
  static const RE2 kPanic(R"(panicked at ((?:.+\n?){1,4}))", RE2::Latin1);
  static const RE2 kIgnored(R"(\.\.\. (ignored.*))", RE2::Latin1);
  static const RE2 kOther(R"((?m)^(Error: .*|note: (?:test|panic) did not .*))",
                          RE2::Latin1);
  int passed = 0;
  int failed = 0;
  int ignored = 0;
  if (lines.empty() ||
      !RE2::PartialMatch(lines.back(), kSummary, &passed, &failed, &ignored) ||
      (passed == 0 && failed == 0 && ignored == 0)) {
    return std::nullopt;
  }
  if (failed == 0 && ignored == 0) return NewCase(pb::TestCase::PASSED, "");
  std::string reason;
  if (!RE2::PartialMatch(output, failed > 0 ? kPanic : kIgnored, &reason))
    RE2::PartialMatch(output, kOther, &reason);
  return NewCase(failed > 0 ? pb::TestCase::FAILED : pb::TestCase::SKIPPED,
                 reason.substr(0, std::min(reason.find("\nnote: "),
                                           reason.find("\nstack backtrace"))));
}

}  // namespace reprise
