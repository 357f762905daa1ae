#include <re2/re2.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "common/report/ci_formats.h"
#include "common/report/findings.h"

namespace reprise {
namespace {

// GitHub shows no more for one step.
constexpr int kMostOfALevel = 10;
constexpr size_t kMessageBytes = 2'000;

std::string Data(absl::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"%", "%25"}, {"\n", "%0A"}});
}

std::string Property(absl::string_view text) {
  return absl::StrReplaceAll(Data(text), {{":", "%3A"}, {",", "%2C"}});
}

}  // namespace

std::string ToAnnotations(const pb::Report& report) {
  std::string out;
  std::array<int, Finding::kFine> counts{};
  for (const Finding& finding : AllFindings(report)) {
    if (finding.level == Finding::kFine) break;
    if ((finding.level == Finding::kNotice && finding.file.empty()) ||
        ++counts[finding.level] > kMostOfALevel) {
      continue;
    }
    out += std::array{"::error ", "::warning ", "::notice "}[finding.level];
    if (!finding.file.empty()) {
      absl::StrAppend(&out, "file=", Property(finding.file),
                      ",line=", finding.line, ",");
    }
    absl::StrAppend(
        &out, "title=", Property(finding.kind + ": " + finding.subject),
        "::", Data(Abridge(finding.Message(), kMessageBytes)), "\n");
  }
  return out;
}

std::string WithoutWorkflowCommands(absl::string_view text) {
  static const RE2 kCommand(R"((?m)^([\t\v\f\r\x85\pZ]*)::)");
  std::string safe = absl::StrReplaceAll(text, {{"##[", "##\\u005b"}});
  RE2::GlobalReplace(&safe, kCommand, R"(\1\\u003a:)");
  return safe;
}

}  // namespace reprise
