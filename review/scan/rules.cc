#include "review/scan/rules.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/embedded.h"
#include "common/base/status.h"
#include "common/report/hits_text.h"

namespace reprise {

EmbeddedFiles ReviewFiles();

namespace scan {
namespace {

constexpr int kMostGroups = 8;

using Names = std::vector<std::string>;
using Terms = std::vector<std::pair<std::string, std::string>>;

absl::Status Bad(const std::string& key, const TomlEntry& entry,
                 absl::string_view cause) {
  return Problem(
      absl::StrCat("bad ", key, " of [[scan_rules]] in reprise.toml, line ",
                   entry.line),
      cause, "correct it; docs/scan.md describes each key");
}

absl::Status CheckChoice(const std::string& key, const TomlEntry& entry,
                         const Names& values, const Names& choices) {
  for (const std::string& value : values) {
    if (!std::ranges::contains(choices, value))
      return Bad(key, entry,
                 absl::StrCat("'", value, "' is not one of ",
                              absl::StrJoin(choices, ", ")));
  }
  return absl::OkStatus();
}

Names Lowered(Names values) {
  for (std::string& value : values) absl::AsciiStrToLower(&value);
  return values;
}

absl::Status CheckEntry(const std::string& key, const TomlEntry& entry) {
  RETURN_IF_ERROR(CheckChoice("key", entry, {key},
                              {"rule", "pattern", "unless", "body", "opener",
                               "files", "words", "languages", "class", "on"}));
  const bool takes_list = key == "words" || key == "languages";
  if (entry.is_nested || (entry.is_list && !takes_list))
    return Bad(
        key, entry,
        takes_list ? "it must be a list of texts" : "it must be a single text");
  if (entry.values.empty() || std::ranges::contains(entry.values, ""))
    return Bad(key, entry, "it is empty");
  const Names values = Lowered(entry.values);
  if (key == "on") return CheckChoice(key, entry, values, {"added", "removed"});
  if (key == "class")
    return CheckChoice(key, entry, values,
                       {kTestOnly, kProduct, kOracleRemoved, kBenign});
  if (key == "languages") {
    Names known;
    for (const Language& language : Languages()) {
      if (!language.Has(Language::kProse)) known.emplace_back(language.name);
    }
    return CheckChoice(key, entry, values, known);
  }
  if (key == "rule" || key == "words") return absl::OkStatus();
  // "\b" within double quotes is TOML's backspace.
  if (absl::StrContains(entry.values.front(), '\b'))
    return Bad(key, entry, "it holds a backspace: use single quotes around it");
  const Pattern pattern(entry.values.front());
  if (!pattern.Compiled().ok())
    return Bad(key, entry,
               "it is not an RE2 pattern: " + pattern.Compiled().error());
  return absl::OkStatus();
}

absl::Status CheckTable(const Toml& table) {
  for (const auto& [key, entry] : table)
    RETURN_IF_ERROR(CheckEntry(key, entry));
  for (const char* key : {"rule", "pattern"}) {
    if (table.contains(key)) continue;
    return Problem(
        absl::StrCat(
            "a table of [[scan_rules]] in reprise.toml",
            table.empty()
                ? ""
                : absl::StrCat(", near line ", table.begin()->second.line, ","),
            " has no ", key),
        "", "give each one a rule and a pattern");
  }
  return absl::OkStatus();
}

Rule RuleOf(const Toml& table, const Terms& terms) {
  const auto list = [&](const char* key) {
    return table.contains(key) ? table.at(key).values : Names();
  };
  const auto text = [&](const char* key) {
    return absl::StrReplaceAll(absl::StrJoin(list(key), ""), terms);
  };
  return {.name = text("rule"),
          .pattern = Pattern(text("pattern")),
          .unless = Pattern(text("unless")),
          .body = Pattern(text("body")),
          .opener = Pattern(text("opener")),
          .files = Pattern(text("files")),
          .words = Lowered(list("words")),
          .languages = Lowered(list("languages")),
          .fixed_class = absl::AsciiStrToLower(text("class")),
          .on_removal = absl::EqualsIgnoreCase(text("on"), "removed")};
}

}  // namespace

const RE2& Pattern::Compiled() const {
  if (!compiled_) {
    RE2::Options options(RE2::Latin1);
    options.set_log_errors(false);
    compiled_ = std::make_unique<RE2>(text_, options);
  }
  return *compiled_;
}

bool Pattern::IsIn(absl::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, Compiled());
}

std::optional<Pattern::Match> Pattern::Find(absl::string_view text,
                                            size_t from) const {
  re2::StringPiece groups[kMostGroups + 1];
  const int count = std::min(Compiled().NumberOfCapturingGroups(), kMostGroups);
  if (!Compiled().Match({text.data(), text.size()}, from, text.size(),
                        RE2::UNANCHORED, groups, count + 1))
    return std::nullopt;
  const size_t begin = groups[0].data() - text.data();
  Match match{begin, begin + groups[0].size()};
  for (int i = count; i > 0; --i) {
    if (groups[i].data() != nullptr)
      match.group.emplace(groups[i].data(), groups[i].size());
  }
  return match;
}

bool Rule::IsOnOracle() const {
  return on_removal || fixed_class == kOracleRemoved;
}

bool Rule::AppliesTo(absl::string_view path, const Language& language) const {
  if (!files.empty() && !files.IsIn(path)) return false;
  if (!languages.empty())
    return std::ranges::contains(languages, language.name);
  return !files.empty() || language.Has(Language::kStrings);
}

bool Rule::MayMatch(absl::string_view lower) const {
  return words.empty() || std::ranges::any_of(words, [lower](const auto& word) {
           return absl::StrContains(lower, word);
         });
}

absl::StatusOr<Rules> Rules::With(const std::vector<Toml>& tables) {
  Rules rules;
  for (const Toml& table : tables) {
    RETURN_IF_ERROR(CheckTable(table));
    rules.rules_.push_back(RuleOf(table, {}));
  }
  const EmbeddedFiles files = ReviewFiles();
  ASSIGN_OR_RETURN(const Toml definitions,
                   ParseToml(std::string(files.at("scan_terms.toml"))));
  Terms terms;
  for (const auto& [name, entry] : definitions)
    terms.emplace_back("<" + name + ">", absl::StrJoin(entry.values, ""));
  ASSIGN_OR_RETURN(
      const std::vector<Toml> built_in,
      ParseTomlTables(std::string(files.at("scan_rules.toml")), "scan_rules"));
  for (const Toml& table : built_in)
    rules.rules_.push_back(RuleOf(table, terms));

  std::set<std::string> words;
  for (const Rule& rule : rules.rules_) {
    if (rule.words.empty()) return rules;
    for (const std::string& word : rule.words)
      words.insert(RE2::QuoteMeta(word));
  }
  rules.any_word_ = Pattern(absl::StrJoin(words, "|"));
  return rules;
}

bool Rules::Reads(absl::string_view path) const {
  return LanguageOf(path) != nullptr ||
         std::ranges::any_of(rules_, [path](const Rule& rule) {
           return !rule.files.empty() && rule.files.IsIn(path);
         });
}

bool Rules::MayMatch(absl::string_view lower) const {
  return any_word_.empty() || any_word_.IsIn(lower);
}

}  // namespace scan
}  // namespace reprise
