#include "review/touched/outline.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "review/touched/tokens.h"

namespace reprise::touched {
namespace {

// All that defines one name at the top of a file, or one test method.
struct Part {
  std::string code;
  std::set<std::string> uses;
  std::vector<std::pair<uint32_t, uint32_t>> lines;
  bool test = false;
  bool import = false;
};
// By name, such as "TestMail::test_send". Statements that bind no plain name
// are under "".
using Outline = std::map<std::string, Part>;

std::string Code(Tokens tokens) {
  std::string code;
  for (const Token& token : tokens) {
    if (token.indent >= 0) absl::StrAppend(&code, "\n", token.indent);
    absl::StrAppend(&code, token.kind == Token::kString ? " '" : " ",
                    token.text);
  }
  return code;
}

Part& Add(Part& part, Tokens tokens) {
  part.code += Code(tokens);
  part.lines.emplace_back(tokens.front().line, tokens.back().line);
  for (const Token& token : tokens) {
    // A fixture may be named in a text, as in usefixtures("db").
    if (token.kind != Token::kMark && token.text.size() < 100)
      part.uses.emplace(token.text);
  }
  return part;
}

// The statements of a block, each with its decorators and its own block.
std::vector<Tokens> Statements(Tokens block) {
  std::vector<Tokens> statements;
  size_t start = 0;
  bool decorated = false;
  for (size_t i = 0; i < block.size(); ++i) {
    if (block[i].indent < 0 || block[i].indent > block[0].indent) continue;
    if (i > 0 && !decorated)
      statements.push_back(block.subspan(start, i - start));
    if (!decorated) start = i;
    decorated = block[i].Is("@");
  }
  if (!block.empty()) statements.push_back(block.subspan(start));
  return statements;
}

// From `def`, `class` or whatever else follows the decorators.
Tokens Undecorated(Tokens statement) {
  const auto start = std::ranges::find_if(
      statement, [](const Token& it) { return it.indent >= 0 && !it.Is("@"); });
  const Tokens rest(start, statement.end());
  return !rest.empty() && rest[0].Is("async") ? rest.subspan(1) : rest;
}

void AddClass(Tokens statement, Outline& outline) {
  const Tokens rest = Undecorated(statement);
  const std::string name(rest[1].text);
  const auto body = std::ranges::find_if(
      rest.subspan(1), [](const Token& it) { return it.indent >= 0; });
  Part& part = Add(outline[name], Tokens(statement.begin(), body));
  part.test = name.starts_with("Test") || (rest.size() > 2 && rest[2].Is("("));
  for (const Tokens member : Statements(Tokens(body, rest.end()))) {
    const Tokens head = Undecorated(member);
    if (part.test && head.size() > 1 && head[0].Is("def") &&
        absl::StartsWith(head[1].text, "test")) {
      Add(outline[absl::StrCat(name, "::", head[1].text)], member).test = true;
    } else {
      Add(part, member);
    }
  }
}

void AddStatement(Tokens statement, Outline& outline) {
  const Tokens head = Undecorated(statement);
  const bool simple = std::ranges::none_of(
      statement, [](const Token& it) { return it.Is(";"); });
  const auto keyword = std::ranges::find_if(
      statement, [](const Token& it) { return it.Is("import"); });
  if (head.size() > 1 && head[0].Is("class"))
    return AddClass(statement, outline);
  if (simple && keyword != statement.end() &&
      (statement[0].Is("import") || statement[0].Is("from"))) {
    for (const Import& it : ImportsAt(statement, keyword - statement.begin())) {
      Part& part =
          outline[it.path.starts_with("__future__.") ? ""
                                                     : std::string(it.name)];
      absl::StrAppend(&part.code, "\nimport ", it.path);
      part.import = true;
      part.test |= absl::StartsWithIgnoreCase(it.name, "test");
    }
    return;
  }
  std::string name;
  if (head.size() > 1 && head[0].Is("def")) name = std::string(head[1].text);
  if (simple && head.size() > 1 && head[1].Is("="))
    name = std::string(head[0].text);
  Part& part = Add(outline[name], statement);
  part.test = absl::StartsWithIgnoreCase(name, "test") &&
              !part.uses.contains("fixture");
}

Outline OutlineOf(Tokens tokens) {
  Outline outline;
  for (const Tokens statement : Statements(tokens))
    AddStatement(statement, outline);
  return outline;
}

// It acts on tests that do not name it.
bool IsAmbient(const std::string& name, const Part& part) {
  static const RE2 kNames("|pytest_?.*|(?i:set_?up|tear_?down).*|__.*__");
  return RE2::FullMatch(name, kNames) ||
         (!part.test && part.uses.contains("autouse"));
}

// The tests that use `changed`, at any remove. False if more may.
bool Spread(
    const Outline& head,
    const absl::flat_hash_map<std::string, std::vector<std::string>>& users,
    const std::string& changed, std::set<std::string>& tests) {
  std::set<std::string> seen = {changed};
  for (std::vector<std::string> pending = {changed}; !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (const auto part = head.find(name); part != head.end()) {
      if (IsAmbient(name, part->second)) return false;
      if (part->second.test) tests.insert(name);
    }
    // A class's heirs have its methods, but its other methods stay as they are.
    const std::string owner = name.substr(0, name.find("::"));
    const auto found = users.find(owner);
    if (found == users.end()) continue;
    for (const std::string& user : found->second) {
      if (user != owner && seen.insert(user).second) pending.push_back(user);
    }
  }
  return true;
}

std::vector<Edit::Test> TouchedTests(const Outline& base, const Outline& head,
                                     const std::set<std::string>& changed) {
  constexpr size_t kMostChanges = 200;
  if (changed.size() > kMostChanges) return {};
  absl::flat_hash_map<std::string, std::vector<std::string>> users;
  for (const auto& [name, part] : head) {
    for (const std::string& used : part.uses) users[used].push_back(name);
  }
  std::map<std::string, Edit::Test> tests;
  for (const std::string& name : changed) {
    const bool gone = !head.contains(name);
    const Part& part = (gone ? base : head).at(name);
    // With a removed test go its neighbours, so that something runs on head.
    if (base.contains(name) &&
        (IsAmbient(name, base.at(name)) || (gone && part.test))) {
      return {};
    }
    std::set<std::string> reached;
    if (!Spread(head, users, name, reached)) return {};
    // What no test names may act just by being there, or be a fixture that one
    // of a conftest asks for.
    if (reached.empty() && !(gone && part.import)) return {};
    for (const std::string& test : reached) {
      Edit::Test& it = tests[test];
      it.name = test;
      if (!gone) it.lines.append_range(part.lines);
      if (test == name) it.why = base.contains(name) ? "changed" : "new";
      if (it.why.empty()) it.why = "uses the changed " + name;
    }
  }
  std::vector<Edit::Test> list;
  list.reserve(tests.size());
  for (auto& [name, test] : tests) list.push_back(std::move(test));
  return list;
}

}  // namespace

Edit CompareSources(absl::string_view base, absl::string_view head) {
  const std::vector<Token> base_tokens = Tokenize(base);
  const std::vector<Token> head_tokens = Tokenize(head);
  const Outline before = OutlineOf(base_tokens);
  const Outline after = OutlineOf(head_tokens);
  Edit edit{.same_code = Code(base_tokens) == Code(head_tokens)};
  std::set<std::string> changed;
  for (const auto& [one, other] :
       {std::pair(&before, &after), std::pair(&after, &before)}) {
    for (const auto& [name, part] : *one) {
      if (!other->contains(name) || other->at(name).code != part.code)
        changed.insert(name);
    }
  }
  edit.tests = TouchedTests(before, after, changed);
  return edit;
}

}  // namespace reprise::touched
