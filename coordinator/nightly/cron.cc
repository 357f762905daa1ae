#include "coordinator/nightly/cron.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"

namespace reprise {
namespace {

// The 29th of February falls on each weekday within 40 years.
constexpr int kSearchDays = 41 * 366;

struct Range {
  const char* title;
  int least;
  int most;
  // Of the values from `least` up.
  const char* names;
};

constexpr std::array<Range, 5> kRanges = {{
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12,
     "january february march april may june july august september october "
     "november december"},
    {"day of the week", 0, 7,
     "sunday monday tuesday wednesday thursday friday saturday"},
}};

std::optional<int> ValueOf(const std::string& word, const Range& range) {
  int value = range.least;
  for (const absl::string_view name : absl::StrSplit(range.names, ' ')) {
    if (word.size() >= 3 && absl::StartsWith(name, word)) return value;
    ++value;
  }
  if (absl::SimpleAtoi(word, &value) && value >= range.least &&
      value <= range.most) {
    return value;
  }
  return std::nullopt;
}

std::optional<std::bitset<60>> ParseField(const std::string& text,
                                          const Range& range) {
  std::bitset<60> values;
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    std::string from;
    std::string to;
    std::string by;
    if (!RE2::FullMatch(std::string(part),
                        R"((?:\*|(\w+)(?:-(\w+))?)(?:/(\d\d?))?)", &from, &to,
                        &by)) {
      return std::nullopt;
    }
    const auto first = from.empty() ? range.least : ValueOf(from, range);
    auto last = from.empty() || !by.empty() ? range.most : first;
    if (!to.empty()) last = ValueOf(to, range);
    // "sat-sun"
    if (range.most == 7 && last == 0 && first > 0) last = 7;
    const int step = by.empty() ? 1 : std::stoi(by);
    if (!first || !last || *last < *first || step == 0 || step > range.most + 1)
      return std::nullopt;
    for (int value = *first; value <= *last; value += step) values.set(value);
  }
  return values;
}

std::string FiveFields(const std::string& text) {
  const std::map<std::string, std::string> shorthands = {
      {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},
      {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
      {"@monthly", "0 0 1 * *"},  {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"}};
  std::string plain = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  RE2::Replace(&plain, R"(^(\d\d?):(\d\d)$)", R"(\2 \1 * * *)");
  return shorthands.contains(plain) ? shorthands.at(plain) : plain;
}

}  // namespace

absl::StatusOr<Cron> Cron::Parse(const std::string& text,
                                 const std::string& zone) {
  Cron cron;
  // The library would also read a path, or this machine's own zone.
  if (!RE2::FullMatch(zone, R"([A-Z][\w+-]*(/[\w+-]+)*)") ||
      !absl::LoadTimeZone(zone, &cron.zone_)) {
    return Problem("unknown time zone '" + zone + "'",
                   "the coordinator's tzdata has none of that name",
                   "write it as in Europe/Berlin, America/New_York or UTC");
  }
  const auto refuse = [&](const std::string& cause) {
    return Problem("bad cron time '" + text + "'", cause,
                   "give minute, hour, day of the month, month and day of the "
                   "week, as in '30 2 * * mon-fri'");
  };
  const std::vector<std::string> words = absl::StrSplit(
      FiveFields(text), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (words.size() != kRanges.size())
    return refuse(absl::StrCat("it needs 5 fields, and has ", words.size()));
  for (size_t field = 0; field < words.size(); ++field) {
    const Range& range = kRanges[field];
    const auto values = ParseField(words[field], range);
    if (!values) {
      return refuse(absl::StrCat("'", words[field], "' is no ", range.title,
                                 ", or rising range of them, from ",
                                 range.least, " to ", range.most));
    }
    cron.fields_[field] = *values;
  }
  if (cron.fields_[kWeekday][7]) cron.fields_[kWeekday].set(0);
  cron.either_day_ = words[kDay][0] != '*' && words[kWeekday][0] != '*';
  if (cron.Next(absl::UnixEpoch()) == absl::InfiniteFuture())
    return refuse("no such day ever comes");
  return cron;
}

bool Cron::Names(absl::CivilDay day) const {
  const bool of_month = fields_[kDay][day.day()];
  const bool of_week =
      fields_[kWeekday][(static_cast<size_t>(absl::GetWeekday(day)) + 1) % 7];
  return fields_[kMonth][day.month()] &&
         (either_day_ ? of_month || of_week : of_month && of_week);
}

absl::Time Cron::Next(absl::Time after) const {
  const absl::CivilDay today = absl::ToCivilDay(after, zone_);
  for (absl::CivilDay day = today; day < today + kSearchDays; ++day) {
    if (!Names(day)) continue;
    for (absl::CivilMinute minute = day; minute < day + 1; ++minute) {
      if (!fields_[kHour][minute.hour()] || !fields_[kMinute][minute.minute()])
        continue;
      if (const absl::Time time = absl::FromCivil(minute, zone_); time > after)
        return time;
    }
  }
  return absl::InfiniteFuture();
}

}  // namespace reprise
