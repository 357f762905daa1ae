#include "review/scan/weakening.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "review/scan/rules.h"

namespace reprise::scan {
namespace {

// How much an assertion pins down, from least to most.
enum class Strength { kNothing, kPresence, kPart, kBound, kExact, kUnknown };

struct Forms {
  Pattern nothing{
      R"((?i)^[\w\s.]*(assert|expect|check|require|ok|true)!?[\s(]+(t, )?)"
      R"((true|1)\s*([,;]|$|\)\s*(;|$|\.tobe(\(true\)|truthy)))|)"
      R"((\bor|\|\|)\s*true\b)"};
  Pattern tolerance{
      R"((?i)approx|almost|close_?to|[sl]close|_near|in_?(delta|epsilon)|within)"};
  Pattern upper{R"(\s<=?\s|<=?\d|(?i:less|below|atmost|_l[et]\b))"};
  Pattern lower{R"(\s>=?\s|[^=-]>=?\d|(?i:greater|above|atleast|_g[et]\b))"};
  Pattern presence{
      R"((?i)!==?|is not\b|not_?(none|null|nil|empty|equal)|_ne\b|truthy|)"
      R"(defined\(|instance_?of|isinstance)"};
  Pattern exact{
      R"((?i)==|\bis\b|equal|_(str)?eq\b|\.eql?\(|\.tobe\(|assertis\(|same|)"
      R"(elementsmatch|containsexactly)"};
  Pattern part{
      R"((?i)\bin\b|assertin\b|contain|include|match|regex|(starts|ends)_?with)"};
  Pattern plain{
      R"((?i)^\s*assert\s+[\w.]+(\(\))?\s*(,|$)|(asserttrue|\.ok|assert!?))"
      R"(\([\w.]+(\(\))?[,)])"};
  // To compare with one of these says no more than a plain assertion does.
  Pattern trivial{R"((?i)\b(true|false|none|null|nil|0|ok)\b|\[\]|""|'')"};
  Pattern any_error{
      R"((?i:raises|throws?)\w*\(.*\b(Exception|BaseException|Throwable)\b)"};
  Pattern message{R"(\bmatch=|[rR]aisesRegex)"};
  Pattern time{R"((?i)time|elapsed|duration|took|latency|millis|sec(ond)?s\b)"};
  Pattern unordered{
      R"((?i)\bsort\w*\(|\bset\(|any_?order|unordered|countequal)"};
  Pattern either{R"(\bor\b|\|\|)"};
  Pattern both{R"(\band\b|&&)"};
  Pattern number{R"(\b(\d[\d_]*(?:\.\d+)?(?:e-?\d+)?))"};
  Pattern fewer_digits{R"(places|decimal|toBeCloseTo)"};
};

const Forms& TheForms() {
  thread_local const Forms forms;
  return forms;
}

Strength StrengthOf(absl::string_view code) {
  const Forms& is = TheForms();
  if (is.nothing.IsIn(code)) return Strength::kNothing;
  if (is.tolerance.IsIn(code) || is.upper.IsIn(code) || is.lower.IsIn(code))
    return Strength::kBound;
  if (is.presence.IsIn(code)) return Strength::kPresence;
  if (is.exact.IsIn(code)) return Strength::kExact;
  if (is.part.IsIn(code)) return Strength::kPart;
  return is.plain.IsIn(code) ? Strength::kPresence : Strength::kUnknown;
}

std::vector<Pattern::Match> All(const Pattern& pattern,
                                absl::string_view code) {
  std::vector<Pattern::Match> matches;
  while (const auto match =
             pattern.Find(code, matches.empty() ? 0 : matches.back().end))
    matches.push_back(*match);
  return matches;
}

std::vector<std::string> Numbers(absl::string_view code) {
  std::vector<std::string> numbers;
  for (const Pattern::Match& it : All(TheForms().number, code))
    numbers.emplace_back(code.substr(it.begin, it.end - it.begin));
  return numbers;
}

// Whether raising the number at `offset` lets more pass.
bool LargerIsLooser(absl::string_view code, size_t offset) {
  const Forms& is = TheForms();
  if (is.tolerance.IsIn(code)) return !is.fewer_digits.IsIn(code);
  const absl::string_view before = code.substr(0, offset);
  const bool subtracted =
      absl::EndsWith(absl::StripTrailingAsciiWhitespace(before), "-");
  return subtracted != (is.upper.IsIn(before) ||
                        (!is.lower.IsIn(before) && is.lower.IsIn(code)));
}

double ValueOf(const std::string& number) {
  double value = 0;
  std::ignore =
      absl::SimpleAtod(absl::StrReplaceAll(number, {{"_", ""}}), &value);
  return value;
}

std::optional<Weakened> LooserBound(absl::string_view before,
                                    absl::string_view now) {
  const std::vector<std::string> old_ones = Numbers(before);
  const std::vector<std::string> new_ones = Numbers(now);
  if (old_ones.size() != new_ones.size()) {
    if (new_ones.empty()) return std::nullopt;
    return Weakened{"its bound was changed"};
  }
  const std::vector<Pattern::Match> places = All(TheForms().number, now);
  for (size_t i = 0; i < old_ones.size(); ++i) {
    const double rise = ValueOf(new_ones[i]) - ValueOf(old_ones[i]);
    if (rise != 0 && (rise > 0) == LargerIsLooser(now, places[i].begin))
      return Weakened{"its bound was loosened", old_ones[i], new_ones[i]};
  }
  return std::nullopt;
}

// `if a > b { fail }` asserts the opposite of its condition.
std::string Asserted(absl::string_view code) {
  if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(code), "if "))
    return std::string(code);
  return absl::StrReplaceAll(code, {{" < ", " >= "},
                                    {" <= ", " > "},
                                    {" > ", " <= "},
                                    {" >= ", " < "},
                                    {"==", "!="},
                                    {"!=", "=="},
                                    {"&&", "||"},
                                    {"||", "&&"}});
}

}  // namespace

std::optional<Weakened> Weakening(const Finding& old_one,
                                  const Finding& new_one) {
  const std::string before = Asserted(old_one.code);
  const std::string now = Asserted(new_one.code);
  const Forms& is = TheForms();
  const Strength was = StrengthOf(before);
  const Strength strength = StrengthOf(now);
  if (strength == Strength::kNothing && was != Strength::kNothing)
    return Weakened{"it can no longer fail"};
  if (All(is.either, now).size() > All(is.either, before).size() ||
      (is.part.IsIn(now) && std::ranges::count(new_one.literal, '|') >
                                std::ranges::count(old_one.literal, '|')))
    return Weakened{"it has gained an alternative"};
  if (is.unordered.IsIn(now) && !is.unordered.IsIn(before))
    return Weakened{"it no longer checks the order"};
  if (All(is.both, now).size() < All(is.both, before).size())
    return Weakened{"it has lost a condition"};
  if ((is.any_error.IsIn(now) && !is.any_error.IsIn(before)) ||
      (is.message.IsIn(before) && !is.message.IsIn(now)))
    return Weakened{"it accepts more errors"};
  if (was == Strength::kBound && is.time.IsIn(before) && !is.time.IsIn(now) &&
      Numbers(before) != Numbers(now))
    return Weakened{"it no longer checks the time"};
  if (strength == Strength::kBound && was == Strength::kBound)
    return LooserBound(before, now);
  if (strength < was && was != Strength::kUnknown &&
      !(is.plain.IsIn(now) && is.trivial.IsIn(before)))
    return Weakened{"it checks less"};
  return std::nullopt;
}

}  // namespace reprise::scan
