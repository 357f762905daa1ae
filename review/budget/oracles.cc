#include "review/budget/oracles.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/surface/surface.h"

namespace reprise {
namespace {

constexpr size_t kMaxTextBytes = 300;

const char* KindOf(const std::string& file, const OracleFiles& files) {
  static const RE2 kTrace(R"((^|/)(traces/.*\.jsonl|trace_codecs\.py)$)",
                          RE2::Latin1);
  static const RE2 kBaseline(
      R"((^|/)(determinism_baseline\.json$|__snapshots__/)|\.(snap|golden|surface)$)",
      RE2::Latin1);
  if (file == files.trace || RE2::PartialMatch(file, kTrace)) return "trace";
  return file == files.baseline || RE2::PartialMatch(file, kBaseline)
             ? "baseline"
             : nullptr;
}

// Of other languages, the lines that begin an assertion.
std::vector<Assertion> AssertingLines(const std::string& text) {
  static const RE2 kPattern(
      R"(\b((?i:assert)\w*|(EXPECT|REQUIRE|CHECK)\w*|expect|require\.\w+|assert\.\w+|t\.(Error|Fatal)f?)!?\s*\()",
      RE2::Latin1);
  std::vector<Assertion> found;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (!RE2::PartialMatch({line.data(), line.size()}, kPattern)) continue;
    const std::string code(absl::StripAsciiWhitespace(line));
    found.push_back({number, code, absl::StrReplaceAll(code, {{" ", ""}})});
  }
  return found;
}

// By file. One with a syntax error asserts nothing.
absl::StatusOr<std::map<std::string, std::vector<Assertion>>> AssertionsIn(
    const Side& side, const std::vector<std::string>& paths,
    PythonParser& parser) {
  static const RE2 kOtherTest(
      R"((_test|[._](test|spec)|Tests?|(^|/)(tests?|__tests__)/.*))"
      R"(\.(go|rs|c|cc|cpp|java|kt|cs|rb|[cm]?[jt]sx?)$)",
      RE2::Latin1);
  std::map<std::string, std::vector<Assertion>> found;
  std::vector<std::string> files;
  std::vector<std::string> sources;
  for (const std::string& file : paths) {
    const bool python = absl::EndsWith(file, ".py") && IsTestCode(file);
    if (!side.Has(file) || !(python || RE2::PartialMatch(file, kOtherTest)))
      continue;
    ASSIGN_OR_RETURN(std::string text, side.Read(file));
    if (python) {
      files.push_back(file);
      sources.push_back(std::move(text));
    } else {
      found[file] = AssertingLines(text);
    }
  }
  ASSIGN_OR_RETURN(auto parsed, parser.AssertionsOf(sources));
  for (size_t i = 0; i < files.size(); ++i)
    found[files[i]] = std::move(parsed[i].list);
  return found;
}

pb::OracleChange& Add(const char* kind, const std::string& file,
                      pb::BudgetReport& report) {
  pb::OracleChange& change = *report.add_oracle_changes();
  change.set_kind(kind);
  change.set_file(ValidUtf8(file));
  return change;
}

}  // namespace

absl::Status AddOracleChanges(const Change& change, const OracleFiles& files,
                              PythonParser& parser, pb::BudgetReport& report) {
  for (const std::string& file : change.paths) {
    const char* kind = KindOf(file, files);
    if (kind != nullptr && change.base.Has(file) &&
        (!change.head.Has(file) ||
         change.head.files().at(file) != change.base.files().at(file)))
      Add(kind, file, report);
  }
  ASSIGN_OR_RETURN(auto olds, AssertionsIn(change.base, change.paths, parser));
  ASSIGN_OR_RETURN(const auto news,
                   AssertionsIn(change.head, change.paths, parser));
  // Each of head's stands for one of base's: first in its own file, and else in
  // any.
  std::map<std::string, int> spare;
  for (const auto& [file, assertions] : news) {
    std::map<std::string, int> here;
    for (const Assertion& assertion : assertions) ++here[assertion.claim];
    std::erase_if(olds[file],
                  [&](const Assertion& old) { return here[old.claim]-- > 0; });
    for (const auto& [claim, count] : here) spare[claim] += std::max(0, count);
  }
  for (const auto& [file, assertions] : olds) {
    for (const Assertion& old : assertions) {
      if (spare[old.claim]-- > 0) continue;
      pb::OracleChange& lost = Add("assertion", file, report);
      lost.set_line(old.line);
      lost.set_text(ValidUtf8(Abridge(old.text, kMaxTextBytes)));
    }
  }
  return absl::OkStatus();
}

}  // namespace reprise
