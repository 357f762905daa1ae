#include "review/touched/references.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "review/touched/tokens.h"

namespace reprise::touched {
namespace {

// Longer texts are data.
constexpr size_t kLongestText = 4'000;

// What a file must be seen to do, for a plain word in it to count as a name.
enum Habit {
  kImports = 1,
  kReadsFiles = 2,
  kEditsPath = 4,
  kWalksPackages = 8
};

int HabitOf(absl::string_view name) {
  static const auto* const kHabits =
      new absl::flat_hash_map<absl::string_view, int>{
          {"import_module", kImports},
          {"__import__", kImports},
          {"importorskip", kImports},
          {"pytest_plugins", kImports},
          {"run_module", kImports},
          {"__file__", kReadsFiles},
          {"Path", kReadsFiles},
          {"glob", kReadsFiles},
          {"listdir", kReadsFiles},
          {"scandir", kReadsFiles},
          {"walk", kReadsFiles},
          {"open", kReadsFiles},
          {"resources", kReadsFiles},
          {"syspath_prepend", kEditsPath},
          {"iter_modules", kWalksPackages},
          {"walk_packages", kWalksPackages}};
  const auto found = kHabits->find(name);
  return found == kHabits->end() ? 0 : found->second;
}

int HabitsOf(Tokens tokens) {
  int habits = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind == Token::kName) habits |= HabitOf(token.text);
    if (token.text == "PYTHONPATH" ||
        (token.Is("path") && i >= 2 && tokens[i - 2].Is("sys"))) {
      habits |= kEditsPath;
    }
  }
  return habits;
}

bool InWord(char c) {
  return absl::ascii_isalnum(c) || (c & 0x80) != 0 || c == '_' || c == '.' ||
         c == '/' || c == '-';
}

// `before` is the text that came before, since a command's words may be a list.
void AddText(absl::string_view text, absl::string_view before, int habits,
             References& out) {
  const bool phrase = absl::StrContains(text, ' ');
  if (phrase && text.size() < 200 && absl::StrContains(text, '.'))
    out.files.emplace_back(text);
  for (const char* at = text.begin(); at != text.end();) {
    const char* start = std::find_if(at, text.end(), InWord);
    at = std::find_if_not(start, text.end(), InWord);
    const absl::string_view word(start, at - start);
    const bool dot = absl::StrContains(word, '.');
    const bool slash = absl::StrContains(word, '/');
    const bool command = before == "-m" || before == "import";
    if (dot || slash) out.files.emplace_back(word);
    if (!slash && (command || (!phrase && start == text.begin()))) {
      if ((habits & kImports) != 0 && absl::EndsWith(word, ".")) {
        out.packages.emplace_back(word);
      } else if (command || (habits & kImports) != 0) {
        out.modules.push_back(absl::StrCat(word, ".__main__"));
      } else if (dot) {
        out.dotted.emplace_back(word);
      }
    }
    before = word;
    if (phrase || (habits & (kReadsFiles | kEditsPath)) == 0) continue;
    for (const absl::string_view part :
         absl::StrSplit(word, '/', absl::SkipEmpty())) {
      if ((habits & kReadsFiles) != 0) out.folders.emplace_back(part);
      if ((habits & kEditsPath) != 0) out.roots.emplace_back(part);
    }
  }
}

// As in import_module(f"{__name__}.{name}") and iter_modules(__path__).
bool LoadsOwnPackage(Tokens tokens, size_t at, int habits) {
  if ((habits & kWalksPackages) != 0 &&
      (tokens[at].Is("__path__") || tokens[at].Is("__file__"))) {
    return at == 0 || !tokens[at - 1].Is(".");
  }
  if (!tokens[at].Is("import_module")) return false;
  for (++at; at < tokens.size() && tokens[at].indent < 0; ++at) {
    const absl::string_view text = tokens[at].text;
    if (tokens[at].Is(",") || tokens[at].Is(")")) break;
    if (absl::StrContains(text, "__name__") ||
        absl::StrContains(text, "__package__") ||
        absl::StartsWith(text, ".{") || absl::StartsWith(text, ".%")) {
      return true;
    }
  }
  return false;
}

References Tidy(References out) {
  for (std::vector<std::string>* list :
       {&out.imports, &out.modules, &out.dotted, &out.packages, &out.files,
        &out.folders, &out.roots}) {
    std::ranges::sort(*list);
    list->erase(std::unique(list->begin(), list->end()), list->end());
    list->shrink_to_fit();
  }
  return out;
}

}  // namespace

References PythonReferences(absl::string_view source) {
  const std::vector<Token> tokens = Tokenize(source);
  const int habits = HabitsOf(tokens);
  References out;
  absl::flat_hash_map<absl::string_view, size_t> bound;
  absl::string_view before;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind == Token::kMark) continue;
    if (token.kind == Token::kString) {
      out.doctests |= absl::StrContains(token.text, ">>>");
      if (token.text.size() <= kLongestText)
        AddText(token.text, before, habits, out);
      before = token.text;
    } else if (token.Is("import")) {
      for (Import& import : ImportsAt(tokens, i)) {
        bound[import.name] = out.imports.size();
        out.imports.push_back(std::move(import.path));
      }
    } else if (i > 0 && tokens[i - 1].Is("def")) {
      out.tests += absl::StartsWith(token.text, "test") ? 1 : 0;
    } else if (LoadsOwnPackage(tokens, i, habits)) {
      out.packages.emplace_back(".");
    } else if ((habits & kWalksPackages) != 0 && token.Is("__path__")) {
      for (size_t back = 2; back <= i && tokens[i - back + 1].Is(".");
           back += 2) {
        if (const auto it = bound.find(tokens[i - back].text);
            it != bound.end())
          out.packages.push_back(out.imports[it->second]);
      }
    }
  }
  return Tidy(std::move(out));
}

References ScriptReferences(absl::string_view source) {
  References out;
  for (const absl::string_view line : absl::StrSplit(source, '\n')) {
    if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#"))
      AddText(line, "", 0, out);
  }
  return Tidy(std::move(out));
}

}  // namespace reprise::touched
