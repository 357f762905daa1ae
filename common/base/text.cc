#include "common/base/text.h"

#include <re2/re2.h>

#include <boost/locale/utf.hpp>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace reprise {
namespace {

namespace utf = boost::locale::utf;

// Copies `bytes`, except for the characters that `spell` writes itself.
template <typename Spell>
std::string Respell(absl::string_view bytes, Spell spell) {
  std::string text;
  for (const char* at = bytes.begin(); at != bytes.end();) {
    const char* start = at;
    const utf::code_point code = utf::utf_traits<char>::decode(at, bytes.end());
    if (code == utf::illegal || code == utf::incomplete) {
      text += '?';
      at = start + 1;
    } else if (!spell(code, text)) {
      text.append(start, at);
    }
  }
  return text;
}

absl::Status NotA(absl::string_view text, absl::string_view kind) {
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not ", kind));
}

}  // namespace

std::string ValidUtf8(absl::string_view bytes) {
  return Respell(bytes, [](utf::code_point, std::string&) { return false; });
}

std::string Printable(absl::string_view bytes) {
  return Respell(bytes, [](utf::code_point code, std::string& text) {
    const bool control = (code < 0x20 && code != '\n' && code != '\t') ||
                         (code >= 0x7f && code < 0xa0);
    if (control) absl::StrAppendFormat(&text, "\\x%02x", code);
    return control;
  });
}

std::string PrintableLine(absl::string_view bytes) {
  return absl::StrReplaceAll(Printable(bytes), {{"\n", "\\n"}});
}

std::string Abridge(absl::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  return absl::StrCat(text.substr(0, limit / 2), "\n[...]\n",
                      text.substr(text.size() - limit / 2));
}

std::string ShellLine(std::span<const std::string> words) {
  return absl::StrJoin(
      words, " ", [](std::string* line, const std::string& word) {
        const bool plain =
            !word.empty() && std::ranges::all_of(word, [](char c) {
              return absl::ascii_isalnum(c) ||
                     absl::string_view("%+,-./:=@_").find(c) !=
                         absl::string_view::npos;
            });
        *line +=
            plain ? word
                  : absl::StrCat(
                        "'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
      });
}

std::string Plural(uint64_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string FormatSeconds(double seconds) {
  if (seconds < 0.00995) return absl::StrFormat("%.1f ms", seconds * 1e3);
  if (seconds < 0.9995) return absl::StrFormat("%.0f ms", seconds * 1e3);
  if (seconds < 59.95) return absl::StrFormat("%.1f s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return absl::StrCat(whole / 60, " min ", whole % 60, " s");
  if (seconds >= 3 * 86400)
    return absl::StrFormat("%.0f days", seconds / 86400);
  return absl::StrCat(whole / 3600, " h ", whole % 3600 / 60, " min");
}

std::string FormatBytes(double bytes) {
  if (bytes < 1e3) return absl::StrFormat("%.0f B", bytes);
  if (bytes < 1e6) return absl::StrFormat("%.0f kB", bytes / 1e3);
  if (bytes < 1e9) return absl::StrFormat("%.1f MB", bytes / 1e6);
  return absl::StrFormat("%.1f GB", bytes / 1e9);
}

std::string FormatPercent(double share) {
  return share >= 0.0995 ? absl::StrFormat("%.0f%%", share * 100)
                         : absl::StrFormat("%.2g%%", share * 100);
}

std::string Timestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

absl::StatusOr<double> ParseSeconds(absl::string_view text) {
  std::string bare =
      absl::StrReplaceAll(absl::AsciiStrToLower(text), {{" ", ""}});
  // A unit's name stands for its first letter.
  RE2::GlobalReplace(&bare,
                     R"((?:(d)ay|(h)(?:ou)?r|(m)in(?:ute)?|(s)ec(?:ond)?)s?)",
                     R"(\1\2\3\4)");
  absl::string_view number = bare;
  const double unit = absl::ConsumeSuffix(&number, "d") ? 24 * 3600 : 1;
  double seconds = 0;
  absl::Duration duration;
  if (absl::SimpleAtod(number, &seconds)) {
    seconds *= unit;
  } else {
    // SimpleAtod leaves the number that it read before it failed.
    seconds = absl::ParseDuration(bare, &duration)
                  ? absl::ToDoubleSeconds(duration)
                  : 0;
  }
  if (seconds > 0 && seconds < 1e10) return seconds;
  return NotA(text, "a length of time above zero, such as 30s, 10m, 2h or 7d");
}

absl::StatusOr<double> ParsePercent(absl::string_view text) {
  double percent = 0;
  if (absl::SimpleAtod(absl::StripSuffix(text, "%"), &percent) && percent > 0 &&
      std::isfinite(percent)) {
    return percent / 100;
  }
  return NotA(text, "a percentage above zero, such as 10 or 1.5%");
}

absl::StatusOr<uint64_t> ParseBytes(absl::string_view text) {
  const std::string lower = absl::AsciiStrToLower(text);
  absl::string_view number =
      absl::StripSuffix(absl::StripSuffix(lower, "b"), "i");
  double unit = 1;
  const size_t power =
      number.empty() ? 4 : absl::string_view("kmgt").find(number.back());
  if (power < 4) {
    unit = std::pow(1024, power + 1);
    number.remove_suffix(1);
  }
  double size = 0;
  if (absl::SimpleAtod(number, &size) && size > 0 && size * unit < 1e18) {
    return static_cast<uint64_t>(size * unit);
  }
  return NotA(text, "a size above zero, such as 512M or 20G");
}

}  // namespace reprise
