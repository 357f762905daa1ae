#include "common/base/filters.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

constexpr size_t kShortestElapsedLine = 13;
constexpr size_t kLongestElapsedLine = 400;

// A quick test that all lines of the pattern below pass. Logs give a time on
// every line, and the pattern would take far longer than hashing them.
bool BeginsLikeElapsedLine(absl::string_view line) {
  while (!line.empty() &&
         (line[0] == ' ' || line[0] == '=' || absl::ascii_isdigit(line[0])))
    line.remove_prefix(1);
  const auto begins = [line](const auto&... words) {
    // The first bytes settle nearly all lines, without a call.
    return line.size() > 1 && ((line[0] == words[0] && line[1] == words[1] &&
                                absl::StartsWith(line, words)) ||
                               ...);
  };
  return begins("passed", "failed", "skipped", "deselected", "xfailed",
                "xpassed", "warning", "error", "rerun", "subtests", "no tests",
                "Ran ", "ok  ", "FAIL", "--- ", "test result", "Finished",
                "[  ", "[--", "[==", "Time:", "Duration");
}

// The line of pytest, unittest, Go, Cargo, GoogleTest, Jest or Vitest that
// gives its elapsed time, without that time.
std::optional<std::string> WithoutElapsedTime(absl::string_view line) {
  static const RE2 kPattern(
      R"((?:=+ )?((?:\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun|subtests \w+)(?:, )?)+ in|no tests ran in) \d+\.\d\ds(?: \([\d:]+\))?(?: =+)?\r?)"
      R"(|(Ran \d+ tests? in) \d+\.\d{3}s\r?)"
      R"(|((?:ok  |FAIL)\t\S+)\t\d+\.\d{3}s)"
      R"(|( *--- (?:PASS|FAIL|SKIP): \S+) \(\d+\.\d\ds\))"
      R"(|(test result: .*; finished in) \d+\.\d\ds)"
      R"(|( +Finished .* target\(s\) in) [\dm .]+s)"
      R"(|(\[[ =A-Z-]{10}\] .*) \(\d+ ms(?: total)?\))"
      R"(|(Time:)        \d+(?:\.\d+)? m?s(?:, estimated \d+ s)?)"
      R"(|(   Duration)  [\d.]+m?s \(.*\))",
      RE2::Latin1);
  re2::StringPiece groups[10];
  if (!kPattern.Match({line.data(), line.size()}, 0, line.size(),
                      RE2::ANCHOR_BOTH, groups, std::size(groups)))
    return std::nullopt;
  std::string kept;
  for (const re2::StringPiece& group : std::span(groups).subspan(1))
    kept.append(group.begin(), group.end());
  return kept + " <elapsed>";
}

// The next 's' that could be the unit of a time, or the size of `text`.
size_t FindUnit(absl::string_view text, size_t from) {
  for (size_t at = from; (at = text.find('s', at + 1)) != text.npos;) {
    size_t before = at - 1;
    if (before > 0 && text[before] == 'm') --before;
    if (before > 0 && text[before] == ' ') --before;
    if (absl::ascii_isdigit(text[before])) return at;
  }
  return text.size();
}

std::string BlankElapsedTimes(std::string text) {
  std::string out;
  size_t copied = 0;
  int short_lines = 0;
  for (size_t start = 0, at = 0; start < text.size(); start = at + 1) {
    at = std::min(text.find('\n', start), text.size());
    const absl::string_view line(text.data() + start, at - start);
    short_lines = line.size() < kShortestElapsedLine ? short_lines + 1 : 0;
    // Going line by line is slow where all are short.
    if (short_lines > 8 && at < text.size())
      at = text.rfind('\n', FindUnit(text, at));
    if (line.size() < kShortestElapsedLine ||
        line.size() > kLongestElapsedLine || !BeginsLikeElapsedLine(line))
      continue;
    if (const auto blanked = WithoutElapsedTime(line)) {
      out.append(text, copied, start - copied).append(*blanked);
      copied = at;
    }
  }
  return copied == 0 ? std::move(text) : out.append(text, copied);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Filters>> Filters::Compile(
    const std::vector<std::string>& patterns) {
  auto filters = std::make_shared<Filters>();
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  for (const std::string& pattern : patterns) {
    // Alone first, so that an error shows the user's own text.
    const RE2 alone(pattern, options);
    if (!alone.ok() || pattern.empty()) {
      return Problem("bad filter '" + PrintableLine(pattern) + "'",
                     pattern.empty() ? "it is empty" : ValidUtf8(alone.error()),
                     "write it in RE2's syntax, which has no look-around and "
                     "no back-references");
    }
    filters->patterns_.push_back(
        std::make_shared<RE2>("(?m)" + pattern, options));
  }
  return filters;
}

std::string Filters::Apply(std::string text) const {
  text = BlankElapsedTimes(std::move(text));
  for (const auto& pattern : patterns_) {
    std::string out;
    size_t copied = 0;
    re2::StringPiece match;
    for (size_t at = 0;
         at < text.size() &&
         pattern->Match(text, at, text.size(), RE2::UNANCHORED, &match, 1);) {
      const size_t start = match.data() - text.data();
      at = start + std::max<size_t>(match.size(), 1);
      if (match.empty())
        continue;  // It would depend on where the stream was cut.
      out.append(text, copied, start - copied).append(kFiltered);
      copied = at;
    }
    if (copied > 0) text = std::move(out.append(text, copied));
  }
  return text;
}

}  // namespace reprise
