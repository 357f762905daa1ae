#include "common/config/settings.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/toml.h"
#include "common/process/process.h"

namespace reprise {
namespace {

std::string KeyName(absl::string_view name) {
  return absl::StrReplaceAll(name, {{"-", "_"}});
}

}  // namespace

void Settings::Offer(const std::string& name, std::vector<std::string> values,
                     std::string origin) {
  values_.try_emplace(name, Value{std::move(values), std::move(origin)});
}

void Settings::OfferEnvironment(std::span<const Setting> known) {
  for (const Setting& setting : known) {
    const std::string variable =
        "REPRISE_" + absl::AsciiStrToUpper(KeyName(setting.name));
    const std::string value = GetEnv(variable.c_str());
    if (setting.lasting && !value.empty())
      Offer(setting.name, {value}, variable);
  }
}

absl::Status Settings::OfferFile(const Path& file,
                                 std::span<const Setting> known) {
  if (!Exists(file)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string text, ReadUserFile(file));
  const std::string title = file.filename();
  const absl::StatusOr<Toml> toml = ParseToml(text);
  if (!toml.ok())
    return Problem("cannot read " + title, toml.status().message(),
                   "mend that line");
  std::map<std::string, const Setting*> keys;
  for (const Setting& setting : known) {
    if (setting.lasting) keys[KeyName(setting.name)] = &setting;
  }
  std::set<std::string> seen;
  for (const auto& [key, entry] : *toml) {
    const std::string origin =
        absl::StrCat(key, " in ", title, ", line ", entry.line);
    const std::string first = key.substr(0, key.find('.'));
    if (const auto table = keys.find(KeyName(first));
        table != keys.end() && table->second->shape == Setting::kTables) {
      if (!seen.insert(table->second->name).second) continue;
      const auto tables = ParseTomlTables(text, first);
      if (!tables.ok())
        return Problem("bad value for " + origin, tables.status().message(),
                       "see an example with `reprise init --print`");
      tables_[table->second->name] = *tables;
      continue;
    }
    const auto found = keys.find(KeyName(key));
    if (found == keys.end()) {
      return Problem(
          "unknown key " + origin, "",
          "use one of these, outside any [table]: " +
              absl::StrJoin(keys, ", ", [](std::string* out, const auto& it) {
                *out += it.first;
              }));
    }
    const Setting& setting = *found->second;
    if (!seen.insert(setting.name).second) {
      return Problem("repeated key " + origin, "", "keep one of its spellings");
    }
    if (entry.is_nested || (entry.is_list && setting.shape != Setting::kList)) {
      return Problem("bad value for " + origin,
                     setting.shape == Setting::kList
                         ? "it must be a list of texts"
                         : "it must be a single value",
                     "see an example with `reprise init --print`");
    }
    values_.try_emplace(setting.name, Value{entry.values, origin, true});
  }
  return absl::OkStatus();
}

bool Settings::IsFromFile(const std::string& name) const {
  return Has(name) && values_.at(name).from_file;
}

std::string Settings::Text(const std::string& name,
                           const std::string& fallback) const {
  const std::vector<std::string> values = List(name);
  return values.empty() ? fallback : values.back();
}

std::vector<std::string> Settings::List(const std::string& name) const {
  return Has(name) ? values_.at(name).values : std::vector<std::string>();
}

std::vector<Toml> Settings::Tables(const std::string& name) const {
  return tables_.contains(name) ? tables_.at(name) : std::vector<Toml>();
}

absl::Status Settings::Refuse(const std::string& name,
                              absl::string_view cause) const {
  return Problem("bad value for " + values_.at(name).origin, cause,
                 "correct it; --help describes each setting");
}

absl::StatusOr<bool> Settings::Switch(const std::string& name) const {
  if (bool on = false; absl::SimpleAtob(Text(name, "false"), &on)) return on;
  return Refuse(name,
                absl::StrCat("'", Text(name), "' is neither true nor false"));
}

absl::StatusOr<int64_t> Settings::Integer(const std::string& name,
                                          int64_t fallback, int64_t least,
                                          int64_t most) const {
  if (!Has(name)) return fallback;
  int64_t number = 0;
  if (absl::SimpleAtoi(Text(name), &number) && number >= least &&
      number <= most)
    return number;
  return Refuse(name,
                absl::StrCat("'", Text(name), "' is not a whole number from ",
                             least, " to the limit of ", most));
}

absl::StatusOr<double> Settings::Seconds(const std::string& name,
                                         double fallback, double most) const {
  if (!Has(name)) return fallback;
  const absl::StatusOr<double> seconds = ParseSeconds(Text(name));
  if (!seconds.ok()) return Refuse(name, seconds.status().message());
  if (*seconds > most)
    return Refuse(name, "it is past the limit of " + FormatSeconds(most));
  return *seconds;
}

absl::StatusOr<double> Settings::Percent(const std::string& name,
                                         double fallback, double limit) const {
  if (!Has(name)) return fallback;
  const absl::StatusOr<double> share = ParsePercent(Text(name));
  if (!share.ok()) return Refuse(name, share.status().message());
  if (*share >= limit)
    return Refuse(name, "it must be below " + FormatPercent(limit));
  return *share;
}

absl::StatusOr<uint64_t> Settings::Bytes(const std::string& name,
                                         uint64_t fallback) const {
  if (!Has(name)) return fallback;
  const absl::StatusOr<uint64_t> bytes = ParseBytes(Text(name));
  if (!bytes.ok()) return Refuse(name, bytes.status().message());
  return *bytes;
}

absl::StatusOr<std::string> Settings::Choice(
    const std::string& name, const std::vector<std::string>& choices) const {
  std::string choice = absl::AsciiStrToLower(Text(name, choices.front()));
  if (std::ranges::contains(choices, choice)) return choice;
  return Refuse(name, absl::StrCat("'", Text(name), "' is not one of ",
                                   absl::StrJoin(choices, ", ")));
}

}  // namespace reprise
