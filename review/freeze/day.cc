#include "review/freeze/day.h"

#include <re2/re2.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace reprise {
namespace {

// Zero if there is no such month.
int MonthNamed(const std::string& name) {
  constexpr std::array kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  for (int month = 0; month < std::ssize(kMonths); ++month) {
    if (absl::StartsWith(kMonths[month], name)) return month + 1;
  }
  return 0;
}

}  // namespace

absl::StatusOr<absl::CivilDay> ParseDay(absl::string_view text) {
  std::string date = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  RE2::Replace(&date, R"([t ]\s*\d\d?:\d\d[\d:.+\- ]*(z|utc|[ap]m)?$)", "");
  RE2::Replace(&date, R"((\d)(st|nd|rd|th)\b)", R"(\1)");
  int year = 0;
  int month = 0;
  int day = 0;
  std::string name;
  if (RE2::FullMatch(date, R"((\d\d?)[-/.](\d\d?)[-/.](\d{4}))", &day, &month,
                     &year)) {
    if (day != month && day <= 12 && month <= 12) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", text, "' is ambiguous: either number may be the month"));
    }
    if (month > 12) std::swap(day, month);
  } else if (RE2::FullMatch(date, R"((\d\d?)[-. ]+([a-z]{3,})[-., ]+(\d{4}))",
                            &day, &name, &year) ||
             RE2::FullMatch(date, R"(([a-z]{3,})[-. ]+(\d\d?)[-, ]+(\d{4}))",
                            &name, &day, &year)) {
    month = MonthNamed(name);
  } else if (!RE2::FullMatch(date, R"((\d{4})[-/.](\d\d?)[-/.](\d\d?))", &year,
                             &month, &day)) {
    RE2::FullMatch(date, R"((\d{4})(\d\d)(\d\d))", &year, &month, &day);
  }
  const absl::CivilDay parsed(year, month, day);
  if (year >= 1000 && parsed.month() == month && parsed.day() == day)
    return parsed;
  return absl::InvalidArgumentError(absl::StrCat(
      "'", text, "' is not a date with a day, a month and a whole year"));
}

absl::CivilDay Today() {
  return absl::ToCivilDay(absl::Now(), absl::LocalTimeZone());
}

}  // namespace reprise
