#include "review/freeze/freeze_file.h"

#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/limits.h"
#include "common/base/selector.h"
#include "common/base/source_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/freeze/day.h"

namespace reprise {
namespace {

constexpr int kExpiringDays = 14;
using Words = std::vector<std::string>;

absl::Status Refuse(const YAML::Mark& mark, absl::string_view cause,
                    absl::string_view next) {
  return Problem(
      absl::StrCat("cannot read ", kFreezeFile, ", line ", mark.line + 1),
      cause, next);
}

struct Field {
  YAML::Mark mark;  // Of the key.
  YAML::Node value;
};
using Fields = std::map<std::string, Field>;

absl::StatusOr<Fields> FieldsIn(const YAML::Node& map, const Words& known,
                                int merges = 0) {
  const std::string keys = absl::StrJoin(known, ", ");
  if (!map.IsMap() || merges > 3)
    return Refuse(map.Mark(), "keys and values belong here", "use " + keys);
  Fields fields;
  Fields merged;
  for (const auto& item : map) {
    const std::string key = absl::AsciiStrToLower(item.first.Scalar());
    const YAML::Mark mark = item.first.Mark();
    if (key == "<<" && merged.empty()) {
      ASSIGN_OR_RETURN(merged, FieldsIn(item.second, known, merges + 1));
    } else if (!std::ranges::contains(known, key)) {
      return Refuse(mark, "unknown key " + item.first.Scalar(), "use " + keys);
    } else if (!fields.emplace(key, Field{mark, item.second}).second) {
      return Refuse(mark, "duplicate key " + key,
                    "remove one, or begin a new entry with a dash");
    }
  }
  fields.merge(merged);
  std::erase_if(fields,
                [](const auto& it) { return it.second.value.IsNull(); });
  return fields;
}

absl::StatusOr<std::string> TextOf(const YAML::Node& entry,
                                   const Fields& fields,
                                   const std::string& key) {
  const auto field = fields.find(key);
  if (field != fields.end() && !field->second.value.IsScalar()) {
    return Refuse(field->second.mark, key + " must be one value",
                  "put it in quotes");
  }
  const std::string text =
      field == fields.end() ? "" : field->second.value.Scalar();
  if (absl::StripAsciiWhitespace(text).empty())
    return Refuse(entry.Mark(), "this freeze has no " + key,
                  "add it, in quotes if it begins with #");
  return ValidUtf8(absl::StripAsciiWhitespace(text));
}

absl::Status ReadWaives(const Field& field, pb::Freeze& freeze) {
  Words words;
  if (field.value.IsSequence()) {
    for (const YAML::Node& word : field.value) words.push_back(word.Scalar());
  } else {
    words = absl::StrSplit(field.value.Scalar(), ',');
  }
  for (const std::string& word : words) {
    const std::string verdict =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(word));
    if (!std::ranges::contains(kWaivable, verdict) ||
        std::ranges::contains(freeze.waives(), verdict)) {
      return Refuse(
          field.mark, "cannot waive '" + word + "'",
          "list, once each, any of " + absl::StrJoin(kWaivable, ", "));
    }
    freeze.add_waives(verdict);
  }
  return absl::OkStatus();
}

// As reports name it, though it be typed as "./tests/" or "tests\test_a.py".
std::string Normal(const std::string& test) {
  std::string file(FileOf(test));
  const std::string rest = test.substr(file.size());
  // It may be a command, such as "./check.sh".
  if (rest.empty() && SourceFileOf(test).empty() && !file.ends_with('/') &&
      (absl::StrContains(file, ' ') || !absl::StrContains(file, '\\'))) {
    return test;
  }
  std::ranges::replace(file, '\\', '/');
  return absl::StrCat(absl::StripSuffix(absl::StripPrefix(file, "./"), "/"),
                      rest);
}

absl::StatusOr<pb::Freeze> ReadEntry(const YAML::Node& entry,
                                     absl::CivilDay today) {
  ASSIGN_OR_RETURN(const Fields fields,
                   FieldsIn(entry, {"test", "owner", "reason", "expires",
                                    "max_p50_ratio", "waives"}));
  pb::Freeze freeze;
  freeze.set_line(entry.Mark().line + 1);
  ASSIGN_OR_RETURN(const std::string test, TextOf(entry, fields, "test"));
  freeze.set_test(Normal(test));
  ASSIGN_OR_RETURN(*freeze.mutable_owner(), TextOf(entry, fields, "owner"));
  ASSIGN_OR_RETURN(const std::string date, TextOf(entry, fields, "expires"));
  const absl::StatusOr<absl::CivilDay> day = ParseDay(date);
  if (!day.ok()) {
    return Refuse(fields.at("expires").mark, day.status().message(),
                  "write it as YYYY-MM-DD");
  }
  ASSIGN_OR_RETURN(*freeze.mutable_reason(), TextOf(entry, fields, "reason"));
  freeze.set_expires(absl::FormatCivilTime(*day));
  if (*day - today <= kExpiringDays)
    freeze.set_state(*day < today ? pb::Freeze::expired : pb::Freeze::expiring);
  if (const auto cap = fields.find("max_p50_ratio"); cap != fields.end()) {
    const std::string& text = cap->second.value.Scalar();
    double ratio = 0;
    if (!absl::SimpleAtod(text, &ratio) || !std::isfinite(ratio) || ratio < 1) {
      return Refuse(cap->second.mark,
                    "max_p50_ratio '" + text + "' is not a number of 1 or more",
                    "give head's time over base's, such as 2.5");
    }
    freeze.set_max_p50_ratio(ratio);
  }
  if (fields.contains("waives"))
    RETURN_IF_ERROR(ReadWaives(fields.at("waives"), freeze));
  return freeze;
}

absl::StatusOr<std::vector<pb::Freeze>> ReadDocuments(const std::string& text,
                                                      absl::CivilDay today) {
  std::vector<pb::Freeze> freezes;
  std::map<std::string, uint32_t> lines;
  size_t bytes = 0;
  for (const YAML::Node& document : YAML::LoadAll(text)) {
    if (document.IsNull()) continue;
    ASSIGN_OR_RETURN(const Fields top, FieldsIn(document, {"freezes"}));
    if (top.empty()) continue;
    const Field& list = top.at("freezes");
    if (!list.value.IsSequence())
      return Refuse(list.mark, "freezes is no list",
                    "begin each entry with a dash");
    for (const YAML::Node& entry : list.value) {
      ASSIGN_OR_RETURN(pb::Freeze freeze, ReadEntry(entry, today));
      const auto [first, is_new] = lines.emplace(freeze.test(), freeze.line());
      if (!is_new) {
        return Refuse(entry.Mark(),
                      absl::StrCat("duplicate freeze: ", freeze.test(),
                                   " has one at line ", first->second),
                      "keep one of them");
      }
      // Aliases can repeat a long text.
      bytes += freeze.ByteSizeLong();
      if (bytes > kMaxUserFileBytes)
        return Refuse(entry.Mark(), "it is past the limit of 10 MiB",
                      "shorten it");
      freezes.push_back(std::move(freeze));
    }
  }
  return freezes;
}

}  // namespace

absl::StatusOr<std::vector<pb::Freeze>> ParseFreezes(const std::string& text,
                                                     absl::CivilDay today) {
  try {
    // In YAML a carriage return alone ends a line too, but not in yaml-cpp.
    return ReadDocuments(
        absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}), today);
  } catch (const YAML::Exception& error) {
    return Refuse(error.mark, "it is not YAML: " + error.msg,
                  "indent with spaces, and put quotes around a value that "
                  "begins with @ or holds a colon and a space");
  }
}

bool IsGone(
    const std::string& test,
    const std::function<std::optional<std::string>(const std::string&)>& read) {
  const std::string file(FileOf(test));
  if (file == test && (file == "." || absl::StrContains(file, ' ')))
    return false;
  const std::optional<std::string> source = read(file);
  // No tree holds the binary or class that some runners' ids begin with.
  if (!source) {
    return !SourceFileOf(test).empty() ||
           (file == test && absl::StrContains(file, '/') && file[0] != '/');
  }
  if (file == test || !file.ends_with(".py")) return false;
  const std::string name = test.substr(0, test.find('[', file.size()));
  for (const absl::string_view part :
       absl::StrSplit(absl::string_view(name).substr(file.size() + 2), "::")) {
    const std::string word = RE2::QuoteMeta(std::string(part));
    if (!RE2::PartialMatch(*source, R"((^|\W))" + word + R"((\W|$))"))
      return !RE2::PartialMatch(*source,
                                R"(import\s+\*|globals\(\)|setattr\()");
    // Its methods may be inherited.
    if (RE2::PartialMatch(*source, R"(class\s+)" + word + R"(\s*\()") &&
        !RE2::PartialMatch(*source, word + R"(\((unittest\.)?TestCase\))"))
      return false;
  }
  return false;
}

}  // namespace reprise
