// A YAML library would drop the comments, so lines are edited, and the result
// is read back to prove that it says what was meant.
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "review/freeze/freeze_file.h"

namespace reprise {
namespace {

using Lines = std::vector<std::string>;

std::string Quoted(const std::string& text) {
  YAML::Emitter out;
  out << YAML::DoubleQuoted << text;
  return out.c_str();
}

// `dash` begins the first line.
Lines EntryLines(const pb::Freeze& freeze, const std::string& dash) {
  Lines lines;
  for (const auto& [key, value] : FieldsOf(freeze)) {
    lines.push_back(
        absl::StrCat(lines.empty() ? dash : std::string(dash.size(), ' '), key,
                     ": ", value));
  }
  return lines;
}

void Append(const pb::Freeze& freeze, Lines& lines) {
  std::string dash;
  bool has_key = false;
  for (std::string& line : lines) {
    RE2::Replace(&line, R"(^(freezes:)\s*(\[\s*\]|null|~))", R"(\1)");
    has_key |= RE2::PartialMatch(line, R"((?i)^["']?freezes["']?\s*:)");
    if (dash.empty()) RE2::PartialMatch(line, R"(^( *- +))", &dash);
  }
  if (!has_key) lines.emplace_back("freezes:");
  const Lines entry = EntryLines(freeze, dash.empty() ? "  - " : dash);
  lines.insert(lines.end() - (lines.back() == "..." ? 1 : 0), entry.begin(),
               entry.end());
}

// `old` has the lines before `end`.
void Replace(const pb::Freeze& old, const pb::Freeze& freeze, size_t end,
             Lines& lines) {
  const auto before = FieldsOf(old);
  const size_t first = old.line() - 1;
  if (first >= lines.size()) return;
  const std::string indent(
      std::min(lines[first].find_first_not_of(" -"), lines[first].size()), ' ');
  size_t last = first;
  for (size_t at = first; at < std::min(end, lines.size()); ++at) {
    if (RE2::PartialMatch(lines[at], R"(^\s+[^\s#])")) last = at;
  }
  for (const auto& field : FieldsOf(freeze)) {
    if (std::ranges::contains(before, field)) continue;
    const RE2 pattern(
        "(?i)([ -]*" + field.first +
        R"(\s*:)\s*(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|.*?)(\s+#.*|))");
    std::string key;
    std::string comment;
    size_t at = first;
    while (at <= last && !RE2::FullMatch(lines[at], pattern, &key, &comment))
      ++at;
    if (at > last) {
      lines.emplace(lines.begin() + static_cast<ptrdiff_t>(++last));
      key = indent + field.first + ":";
    }
    lines[at] = absl::StrCat(key, " ", field.second, comment);
  }
}

}  // namespace

std::vector<std::pair<std::string, std::string>> FieldsOf(
    const pb::Freeze& freeze) {
  std::vector<std::pair<std::string, std::string>> fields = {
      {"test", Quoted(freeze.test())},
      {"owner", Quoted(freeze.owner())},
      {"reason", Quoted(freeze.reason())},
      {"expires", freeze.expires()}};
  if (freeze.has_max_p50_ratio())
    fields.emplace_back("max_p50_ratio", absl::StrCat(freeze.max_p50_ratio()));
  if (!freeze.waives().empty())
    fields.emplace_back("waives",
                        "[" + absl::StrJoin(freeze.waives(), ", ") + "]");
  return fields;
}

absl::StatusOr<std::string> WithFreeze(const std::string& text,
                                       const pb::Freeze& freeze) {
  const absl::CivilDay any_day;
  ASSIGN_OR_RETURN(std::vector<pb::Freeze> wanted, ParseFreezes(text, any_day));
  const char* newline = absl::StrContains(text, "\r\n") ? "\r\n" : "\n";
  Lines lines = absl::StrSplit(
      absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}), '\n');
  if (lines.back().empty()) lines.pop_back();
  const auto old = std::ranges::find(wanted, freeze.test(), &pb::Freeze::test);
  if (old == wanted.end()) {
    Append(freeze, lines);
    wanted.push_back(freeze);
  } else {
    Replace(*old, freeze,
            old + 1 == wanted.end() ? lines.size() : old[1].line() - 1, lines);
    *old = freeze;
  }
  std::string edited = absl::StrJoin(lines, newline) + newline;
  const auto got = ParseFreezes(edited, any_day);
  // yaml-cpp takes lines after a closing brace for a further document.
  if (got.ok() && std::ranges::equal(*got, wanted, {}, FieldsOf, FieldsOf) &&
      YAML::LoadAll(edited).size() <=
          std::max<size_t>(YAML::LoadAll(text).size(), 1)) {
    return edited;
  }
  return Problem(absl::StrCat("cannot edit ", kFreezeFile),
                 "its layout is not one key a line",
                 "put this entry in yourself:\n" +
                     absl::StrJoin(EntryLines(freeze, "  - "), "\n"));
}

}  // namespace reprise
