#include "review/surface/surface.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace reprise {
namespace {

constexpr int kMaxNesting = 4;

bool Matches(absl::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

bool IsPrivate(const std::string& dotted) {
  return dotted.front() == '_' || absl::StrContains(dotted, "._");
}

bool HasBinding(const Outline& outline, const std::string& name,
                Binding::Kind kind) {
  return outline.bindings.contains(name) &&
         std::ranges::contains(outline.bindings.at(name), kind, &Binding::kind);
}

// An import is a re-export if it says so; if it stands in __init__.py, and is
// of the project or unused; or if it is both of the project and unused.
bool IsOffered(const Modules& modules, const std::string& file,
               const Binding& binding) {
  if (binding.kind != Binding::kFrom || binding.offer == Binding::kExplicit)
    return binding.offer != Binding::kIncidental;
  const bool unused = binding.offer == Binding::kOffered;
  if (unused == IsPackageFile(file)) return unused;
  return binding.module.front() == '.' || modules.Import(file, binding.module);
}

// With `offered`, without what the module has only for its own use.
void AddNames(Modules& modules, const std::string& file, bool offered,
              std::set<std::string>& seen, std::set<std::string>& names) {
  if (!seen.insert(file).second) return;
  const std::set<std::string>& all = modules.AllOf(file);
  names.insert_range(all);
  const bool whole = modules.HasWholeAll(file);
  const Outline& outline = modules.outline(file);
  for (const auto& [name, bindings] : outline.bindings) {
    if (name.front() == '_' || absl::StrContains(name, '.')) continue;
    // A name that is kept for old callers is seldom in __all__.
    if (std::ranges::any_of(bindings, [&](const Binding& binding) {
          return whole ? binding.kind == Binding::kLazy && seen.size() == 1
                       : !offered || IsOffered(modules, file, binding);
        }))
      names.insert(name);
  }
  if (whole) return;
  for (const std::string& star : outline.stars) {
    if (const auto source = modules.Import(file, star))
      AddNames(modules, *source, offered, seen, names);
  }
}

bool IsShown(Modules& modules, const Place& place) {
  const std::string top = place.name.substr(0, place.name.find('.'));
  return IsPublicModule(place.file) &&
         (modules.AllOf(place.file).contains(top) ||
          (!modules.HasWholeAll(place.file) && !IsPrivate(place.name)));
}

// Adds the members of `classes`, which `owner` leads to, and of their bases.
void AddMembers(Modules& modules, const Place& owner, std::set<Place> classes,
                int depth, std::map<std::string, Symbol>& symbols) {
  std::erase_if(classes, [](const Place& it) { return it.name.empty(); });
  std::vector<Place> line(classes.begin(), classes.end());
  for (size_t i = 0; i < line.size(); ++i) {
    const Place place = line[i];
    for (const Place& base : modules.BasesOf(place)) {
      if (classes.insert(base).second) line.push_back(base);
    }
    const bool elsewhere = place != owner && IsShown(modules, place);
    const auto& bindings = modules.outline(place.file).bindings;
    const std::string prefix = place.name + ".";
    for (auto it = bindings.lower_bound(prefix);
         it != bindings.end() && absl::StartsWith(it->first, prefix); ++it) {
      const std::string member = it->first.substr(prefix.size());
      if (member.front() == '_' || absl::StrContains(member, '.') ||
          !std::ranges::contains(it->second, Binding::kOffered,
                                 &Binding::offer))
        continue;
      Symbol symbol{absl::StrCat(owner.name, ".", member)};
      const Place origin{place.file, it->first};
      if (elsewhere) symbol.shown_at = origin;
      if (symbols.emplace(symbol.name, symbol).second && depth < kMaxNesting &&
          HasBinding(modules.outline(place.file), it->first, Binding::kClass))
        AddMembers(modules, {owner.file, symbol.name}, {origin}, depth + 1,
                   symbols);
    }
  }
}

bool IsOnlyModule(const Meaning& meaning) {
  return !meaning.opaque && !meaning.places.empty() &&
         std::ranges::all_of(meaning.places,
                             [](const Place& it) { return it.name.empty(); });
}

}  // namespace

bool IsTestCode(absl::string_view file) {
  static const RE2 kPattern(
      R"((^|/)(tests?/|conftest\.py$|test_[^/]*\.py$|[^/]*_tests?\.py$|tests\.py$)|^testing/)",
      RE2::Latin1);
  return Matches(file, kPattern);
}

bool IsPublicModule(absl::string_view file) {
  static const RE2 kModule(
      R"((^|/)([^\W\d_]|[\x80-\xff]|__init__)[\w\x80-\xff]*\.py$)",
      RE2::Latin1);
  static const RE2 kHidden(R"((^|/)[_.][^/]*/|^docs?/|^(setup|noxfile)\.py$)",
                           RE2::Latin1);
  return Matches(file, kModule) && !Matches(file, kHidden) && !IsTestCode(file);
}

std::set<std::string> StarNames(Modules& modules, const std::string& file) {
  std::set<std::string> seen;
  std::set<std::string> names;
  AddNames(modules, file, /*offered=*/false, seen, names);
  return names;
}

std::vector<Symbol> PublicSymbols(Modules& modules, const std::string& file) {
  std::set<std::string> seen;
  std::set<std::string> names;
  AddNames(modules, file, /*offered=*/true, seen, names);
  std::map<std::string, Symbol> symbols;
  for (const std::string& name : names) {
    const Meaning meaning = modules.Find({file}, name);
    symbols[name] = {name, std::max(meaning.presence, Presence::kDangling),
                     IsOnlyModule(meaning)};
    AddMembers(modules, {file, name}, meaning.places, 1, symbols);
  }
  std::vector<Symbol> sorted;
  sorted.reserve(symbols.size());
  for (auto& [name, symbol] : symbols) sorted.push_back(std::move(symbol));
  return sorted;
}

std::optional<std::string> WhyGone(Modules& modules, const std::string& file,
                                   const Symbol& symbol) {
  const std::string top = symbol.name.substr(0, symbol.name.find('.'));
  const Outline& outline = modules.outline(file);
  const bool listed = modules.AllOf(file).contains(top);
  const Meaning meaning = modules.Find({file}, symbol.name);
  if (meaning.presence == Presence::kAbsent) {
    if (!listed || top != symbol.name) return "";
    if (symbol.presence == Presence::kDangling) return std::nullopt;
    return "it is in __all__, but is not defined";
  }
  if (meaning.presence < symbol.presence)
    return "it is imported from a module that lacks it";
  if (IsOnlyModule(meaning) && !symbol.is_module &&
      symbol.presence == Presence::kPresent)
    return "the name now leads to a module";
  if (!listed && modules.HasWholeAll(file) && outline.forwards.empty() &&
      !HasBinding(outline, top, Binding::kLazy))
    return "it is not in __all__";
  return std::nullopt;
}

std::optional<std::string> Successor(const Modules& modules,
                                     const std::string& file) {
  const std::string stem = StemOf(file);
  if (auto same = modules.FileAt(stem)) return same;
  for (size_t at = 0; at != std::string::npos; at = stem.find('/', at + 1)) {
    const size_t start = at == 0 ? 0 : at + 1;
    const std::string above = stem.substr(0, start);
    const std::string rest = stem.substr(start);
    if (modules.tree().has(above + "__init__.py")) break;
    if (auto moved = modules.FileAt(absl::StartsWith(rest, "src/")
                                        ? above + rest.substr(4)
                                        : absl::StrCat(above, "src/", rest)))
      return moved;
  }
  return std::nullopt;
}

}  // namespace reprise
