#include "review/scan/findings.h"

#include <algorithm>
#include <optional>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/git/line_diff.h"
#include "review/scan/excerpt.h"
#include "review/scan/mask.h"
#include "review/scan/source.h"

namespace reprise::scan {
namespace {

// Finds the rules' matches in one version of a file.
class Reader {
 public:
  Reader(const Rules& rules, const FileChange& file, const Language& language,
         absl::string_view text, std::vector<Finding>& found)
      : rules_(rules),
        file_(file),
        language_(language),
        source_(language, text),
        tests_from_(IsTestPath(file.path)
                        ? 0
                        : StartOfInlineTests(language, source_.code())),
        found_(found) {
    for (const Rule& rule : rules.all()) {
      if (rule.AppliesTo(file.path, language)) applicable_.push_back(&rule);
    }
  }

  const Source& source() const { return source_; }

  // Gives the findings that it added.
  std::span<Finding> Read(size_t index, uint32_t hunk) {
    first_ = found_.size();
    ApplyRules(index, hunk);
    if (found_.size() == first_ && !file_.base.empty() && !file_.head.empty())
      ReadConstant(index, hunk);
    MergeWithGuard();
    return std::span(found_).subspan(first_);
  }

 private:
  void ApplyRules(size_t index, uint32_t hunk) {
    const std::string lower =
        absl::AsciiStrToLower(source_.Code(source_.statements()[index]));
    if (!rules_.MayMatch(lower)) return;
    for (const Rule* rule : applicable_) {
      if (rule->MayMatch(lower)) Apply(*rule, index, hunk);
    }
  }

  // `STEP = 5` is a sleep if the file has `sleep(STEP)`.
  void ReadConstant(size_t index, uint32_t hunk) {
    static const RE2 kConstant(
        R"(^\s*(?:[\w:]+ )*([A-Z][A-Z\d_]*|k[A-Z]\w*)(?:: \w+)? *= *([\w.:(]*\d))",
        RE2::Latin1);
    const Statement& statement = source_.statements()[index];
    const absl::string_view code = source_.Code(statement);
    std::string name;
    re2::StringPiece value;
    if (!RE2::PartialMatch({code.data(), code.size()}, kConstant, &name,
                           &value))
      return;
    const auto use = Uses().find(name);
    if (use == Uses().end()) return;
    AddValue(
        statement, {.group = absl::string_view(value.data(), value.size())},
        FindingFor(*use->second, index, LineCursor(source_.text(), statement),
                   statement.begin, hunk));
  }

  // Each name that is part of an amount anywhere in the file, with its rule.
  const absl::flat_hash_map<std::string, const Rule*>& Uses() {
    if (uses_) return *uses_;
    auto& uses = uses_.emplace();
    std::vector<Finding> all;
    all.swap(found_);
    for (size_t index = 0; index < source_.statements().size(); ++index)
      ApplyRules(index, 0);
    all.swap(found_);
    for (const Finding& it : all) {
      // The value of these is a condition.
      if (it.rule->IsOnOracle() || it.rule->name == "poll") continue;
      for (const absl::string_view word :
           absl::StrSplit(it.value, absl::ByAnyChar(" .,()*+/<=;")))
        uses.try_emplace(word, it.rule);
    }
    return uses;
  }

  bool FitsItsBlock(const Rule& rule, size_t index) const {
    return (rule.body.empty() || rule.body.IsIn(source_.Body(index))) &&
           (rule.opener.empty() ||
            rule.opener.IsIn(
                source_.Code(source_.statements()[source_.Opener(index)])));
  }

  // An `if` and the failure or skip under it are one finding. Of an assertion
  // the condition says more, and of a skip the call.
  void MergeWithGuard() {
    if (first_ == 0 || first_ == found_.size()) return;
    const Finding& guard = found_[first_ - 1];
    const Finding& call = found_[first_];
    if (guard.hunk != call.hunk || !call.rule->body.empty() ||
        guard.rule->body.empty() || !guard.rule->IsOnOracle() ||
        guard.rule->name != call.rule->name)
      return;
    found_.erase(found_.begin() + static_cast<int64_t>(call.rule->on_removal
                                                           ? first_
                                                           : --first_));
  }

  void Apply(const Rule& rule, size_t index, uint32_t hunk) {
    const Statement& statement = source_.statements()[index];
    const absl::string_view code = source_.Code(statement);
    LineCursor line(source_.text(), statement);
    std::optional<bool> refused;
    for (size_t from = 0; from < code.size();) {
      const auto match = rule.pattern.Find(code, from);
      if (!match) return;
      if (from == 0 && !FitsItsBlock(rule, index)) return;
      from = std::max(match->end, match->begin + 1);
      // A pattern may begin with the character before what it looks for.
      const size_t at = statement.begin + std::min(code.find_first_not_of(
                                                       " \t\r\n", match->begin),
                                                   code.size() - 1);
      if (line.MoveTo(at) || !refused.has_value())
        refused =
            !rule.unless.empty() && rule.unless.IsIn(line.Of(source_.code()));
      if (*refused) continue;
      Finding& finding = FindingFor(rule, index, line, at, hunk);
      if (!rule.on_removal) AddValue(statement, *match, finding);
    }
  }

  // A line has one finding for each rule's name, from the first that matches.
  // The end of a block adds to the finding at its start.
  Finding& FindingFor(const Rule& rule, size_t index, const LineCursor& line,
                      size_t at, uint32_t hunk) {
    const size_t opener = rule.opener.empty() ? index : source_.Opener(index);
    for (size_t i = found_.size(); i-- > 0;) {
      Finding& known = found_[i];
      if (known.file != &file_ || known.statement < opener) break;
      if (known.rule->name == rule.name && known.statement == opener &&
          (opener != index || known.line == line.number()))
        return known;
    }
    const Statement& statement = source_.statements()[index];
    // An oracle is all of its statement; a setting is its line.
    const bool whole = rule.IsOnOracle();
    const size_t end =
        whole || line.IsOpen(source_.code()) ? statement.end : line.end();
    Finding& finding = found_.emplace_back(
        Finding{.rule = &rule,
                .file = &file_,
                .hunk = hunk,
                .statement = index,
                .line = line.number(),
                .in_test = at >= tests_from_,
                .text = Excerpt(source_.text(), line.begin(), end, at),
                .signature = source_.Normal(line.begin(), end),
                .literal = Literal(source_, line.begin(), end)});
    if (rule.on_removal)
      finding.code =
          std::string(source_.code().substr(line.begin(), end - line.begin()));
    // A skip that moves to another test is a new skip.
    if (whole && !rule.on_removal)
      absl::StrAppend(&finding.signature, "\n", source_.Owner(index));
    return finding;
  }

  void AddValue(const Statement& statement, const Pattern::Match& match,
                Finding& finding) const {
    const absl::string_view code = source_.code().substr(0, statement.end);
    if (!match.group) {
      const size_t begin = statement.begin + match.begin;
      const size_t end = EndOfValue(code, begin, statement.begin + match.end);
      for (const char c : code.substr(begin, end - begin)) {
        if (c != kHidden && c != ',' && c != '"' && c != '\'' &&
            !absl::ascii_isspace(c))
          finding.effect += c;
      }
      return;
    }
    const size_t begin = match.group->data() - code.data();
    size_t end = begin + match.group->size();
    if (!language_.Has(Language::kSettings)) end = EndOfValue(code, begin, end);
    // The colon that ends the head of a Python block.
    if (absl::EndsWith(
            absl::StripTrailingAsciiWhitespace(code.substr(begin, end - begin)),
            ":"))
      end = code.rfind(':', end - 1);
    const std::string normal = absl::StrReplaceAll(
        "\n" + source_.Normal(begin, end) + "\n",
        {{"TimeUnit.", ""}, {"std::", ""}, {"chrono::", ""}, {"time::", ""}});
    if (absl::StrContains(finding.effect, normal) ||
        finding.value.size() > kLongestExcerpt)
      return;
    finding.effect += normal;
    const std::string value = Literal(source_, begin, end);
    absl::StrAppend(&finding.value, finding.value.empty() ? "" : ", ",
                    Excerpt(value, 0, value.size(), 0));
  }

  const Rules& rules_;
  const FileChange& file_;
  const Language& language_;
  Source source_;
  size_t tests_from_;
  std::vector<const Rule*> applicable_;
  std::vector<Finding>& found_;
  std::optional<absl::flat_hash_map<std::string, const Rule*>> uses_;
  // The first finding of the statement being read.
  size_t first_ = 0;
};

// Lists what a plain search would have found, to show that it was considered.
void AddMentions(const FileChange& file, const Source& source,
                 const Statement& statement, std::span<const Finding> found,
                 const absl::flat_hash_set<absl::string_view>& old_lines,
                 std::vector<Mention>& mentions) {
  static constexpr std::pair<absl::string_view, absl::string_view> kWords[] = {
      {"sleep", "sleep"},     {"retry", "retry"}, {"retrie", "retry"},
      {"timeout", "timeout"}, {"poll", "poll"},   {"skip", "skip"}};
  LineCursor line(source.text(), statement);
  do {
    const absl::string_view text = line.Of(source.text());
    const std::string lower = absl::AsciiStrToLower(text);
    for (const auto& [word, rule] : kWords) {
      const size_t column = lower.find(std::string(word));
      if (column == std::string::npos) continue;
      if (std::ranges::contains(found, line.number(), &Finding::line) ||
          old_lines.contains(absl::StripAsciiWhitespace(text)))
        break;
      const size_t at = line.begin() + column;
      const char code = source.code()[at];
      mentions.push_back(
          {&file, line.number(), rule,
           code == ' '       ? "a comment or prose"
           : code == kHidden ? "within a string"
                             : "an ordinary name",
           Excerpt(source.text(), line.begin(), line.end(), at)});
      break;
    }
  } while (line.MoveTo(line.end() + 1));
}

}  // namespace

absl::Status AddFindings(const Rules& rules, const FileChange& file,
                         Findings& findings) {
  const Language& language =
      LanguageOf(file.path, file.head.empty() ? file.base : file.head);
  Reader base(rules, file, language, file.base, findings.base);
  Reader head(rules, file, language, file.head, findings.head);
  const std::vector<Statement>& old_ones = base.source().statements();
  const std::vector<Statement>& new_ones = head.source().statements();
  std::vector<Hunk> hunks = {{{0, old_ones.size()}, {0, new_ones.size()}}};
  if (!old_ones.empty() && !new_ones.empty()) {
    ASSIGN_OR_RETURN(
        hunks, DiffLines(base.source().Outline(), head.source().Outline()));
  }
  for (const auto& [before, after] : hunks) {
    const uint32_t hunk = findings.hunks++;
    uint32_t place = 1;
    if (after.begin < after.end) {
      place = new_ones[after.begin].line;
    } else if (after.begin > 0) {
      LineCursor last(file.head, new_ones[after.begin - 1]);
      last.MoveTo(new_ones[after.begin - 1].end);
      place = last.number() + 1;
    }
    absl::flat_hash_set<absl::string_view> old_lines;
    for (size_t index = before.begin; index < before.end; ++index) {
      for (Finding& finding : base.Read(index, hunk)) {
        if (!file.head.empty()) finding.line = place;
      }
      LineCursor line(file.base, old_ones[index]);
      do {
        old_lines.insert(absl::StripAsciiWhitespace(line.Of(file.base)));
      } while (line.MoveTo(line.end() + 1));
    }
    for (size_t index = after.begin; index < after.end; ++index) {
      AddMentions(file, head.source(), new_ones[index], head.Read(index, hunk),
                  old_lines, findings.mentions);
    }
  }
  return absl::OkStatus();
}

}  // namespace reprise::scan
