#include "review/surface/modules.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/selector.h"
#include "common/base/status.h"

namespace reprise {
namespace {

// Far beyond any real chain of imports or base classes.
constexpr size_t kMaxDepth = 200;

Meaning Unknown() { return {Presence::kPresent, /*opaque=*/true}; }
Meaning At(Place place) {
  return {Presence::kPresent, false, {std::move(place)}};
}

std::string Join(absl::string_view first, absl::string_view second,
                 absl::string_view between = "/") {
  return absl::StrCat(first, first.empty() || second.empty() ? "" : between,
                      second);
}

}  // namespace

std::string StemOf(const std::string& file) {
  return std::string(IsPackageFile(file) ? FolderOf(file)
                                         : absl::StripSuffix(file, ".py"));
}

bool IsPackageFile(absl::string_view file) {
  return file == "__init__.py" || absl::EndsWith(file, "/__init__.py");
}

void Meaning::Merge(const Meaning& other) {
  presence = std::max(presence, other.presence);
  opaque |= other.opaque;
  places.insert_range(other.places);
}

absl::Status Modules::Load(const std::vector<std::string>& files) {
  std::vector<std::string> sources;
  for (const std::string& file : files) {
    ASSIGN_OR_RETURN(sources.emplace_back(), tree_.read(file));
  }
  ASSIGN_OR_RETURN(const auto outlines, parser_.Outlines(sources));
  for (size_t i = 0; i < files.size(); ++i) outlines_[files[i]] = outlines[i];
  return absl::OkStatus();
}

const Outline& Modules::outline(const std::string& file) {
  static const Outline kUnread;
  if (!outlines_.contains(file) && status_.ok()) status_ = Load({file});
  return outlines_.contains(file) ? *outlines_.at(file) : kUnread;
}

std::optional<std::string> Modules::FileAt(const std::string& stem) const {
  for (const std::string& file : {Join(stem, "__init__.py"), stem + ".py"}) {
    if (tree_.has(file)) return file;
  }
  return std::nullopt;
}

// An absolute import may start from any folder above that is not a package.
std::vector<std::string> Modules::StemsOf(const std::string& file,
                                          const std::string& module) const {
  const size_t level = std::min(module.find_first_not_of('.'), module.size());
  const std::string path =
      absl::StrReplaceAll(module.substr(level), {{".", "/"}});
  absl::string_view folder = file;
  for (size_t i = 0; i < level; ++i) folder = FolderOf(folder);
  if (level > 0) return {Join(folder, path)};
  std::vector<std::string> stems;
  do {
    folder = FolderOf(folder);
    if (!folder.empty() && tree_.has(Join(folder, "__init__.py"))) continue;
    stems.push_back(Join(folder, path));
    stems.push_back(Join(Join(folder, "src"), path));
  } while (!folder.empty());
  return stems;
}

std::optional<std::string> Modules::Import(const std::string& file,
                                           const std::string& module) const {
  for (const std::string& stem : StemsOf(file, module)) {
    // A module that imports its own name means another, such as `json`.
    if (auto found = FileAt(stem);
        found && (*found != file || IsPackageFile(file)))
      return found;
  }
  return std::nullopt;
}

Meaning Modules::OfModule(const std::string& file, const std::string& module) {
  if (const auto found = Import(file, module)) return At({*found});
  for (const std::string& stem : StemsOf(file, module)) {
    for (const char* compiled : {".pyi", ".pyx", ".c", ".cc", ".cpp"}) {
      if (tree_.has(stem + compiled)) return Unknown();
    }
  }
  const bool own = module.front() == '.' ||
                   Import(file, module.substr(0, module.find('.'))) ||
                   (former_ != nullptr && former_->Import(file, module));
  return own ? Meaning{Presence::kDangling} : Unknown();
}

Meaning Modules::Follow(const Place& place, const Binding& binding) {
  switch (binding.kind) {
    case Binding::kFunction:
      return {Presence::kPresent};
    case Binding::kClass:
      return At(place);
    case Binding::kImport:
      return OfModule(place.file, binding.module);
    case Binding::kAlias: {
      // It may be a built-in, or something made at run time.
      const Meaning meaning = Find({place.file}, binding.target);
      return meaning.presence == Presence::kAbsent ? Unknown() : meaning;
    }
    case Binding::kFrom: {
      Meaning module = OfModule(place.file, binding.module);
      Meaning meaning{Presence::kDangling};
      for (const Place& source : module.places)
        meaning.Merge(Attribute(source, binding.target));
      if (meaning.presence == Presence::kPresent) return meaning;
      // A package with no __init__.py has modules all the same.
      Meaning inner = OfModule(
          place.file, Join(binding.module, binding.target,
                           absl::EndsWith(binding.module, ".") ? "" : "."));
      if (!inner.places.empty() || (inner.opaque && !module.places.empty()))
        return inner;
      return module.opaque ? module : meaning;
    }
    default:
      return Unknown();
  }
}

Meaning Modules::Bound(const Place& place) {
  Meaning meaning;
  const auto& bindings = outline(place.file).bindings;
  if (const auto found = bindings.find(place.name); found != bindings.end()) {
    for (const Binding& binding : found->second)
      meaning.Merge(Follow(place, binding));
  }
  return meaning;
}

Meaning Modules::FromStars(const std::string& file, const std::string& name) {
  Meaning meaning;
  std::set<std::string> seen = {file};
  for (std::vector<std::string> pending = {file}; !pending.empty();) {
    const std::string importer = std::move(pending.back());
    pending.pop_back();
    for (const std::string& star : outline(importer).stars) {
      const auto source = Import(importer, star);
      if (!source || !seen.insert(*source).second) continue;
      const bool listed = Exports(*source).first.contains(name);
      if (!listed && (HasWholeAll(*source) || name.front() == '_')) continue;
      meaning.Merge(listed ? Attribute({*source}, name)
                           : Bound({*source, name}));
      pending.push_back(*source);
    }
  }
  return meaning;
}

Meaning Modules::Attribute(const Place& scope, const std::string& name) {
  const Place place{scope.file, Join(scope.name, name, ".")};
  const Outline& own = outline(scope.file);
  if (own.fault.line > 0) return Unknown();
  if (open_.size() > kMaxDepth || !open_.insert(place).second) return {};
  const absl::Cleanup close = [&] { open_.erase(place); };
  Meaning meaning = Bound(place);
  const auto missing = [&] { return meaning.presence != Presence::kPresent; };
  if (!scope.name.empty()) {
    for (const Place& base : missing() ? BasesOf(scope) : std::set<Place>())
      meaning.Merge(Attribute(base, name));
    return meaning;
  }
  if (missing()) meaning.Merge(FromStars(scope.file, name));
  for (const std::string& owner : own.forwards) {
    if (missing()) meaning.Merge(Find(scope, Join(owner, name, ".")));
  }
  if (meaning.presence == Presence::kAbsent && IsPackageFile(scope.file)) {
    if (const auto inner = FileAt(Join(StemOf(scope.file), name)))
      return At({*inner});
  }
  return meaning;
}

Meaning Modules::Find(const Place& scope, const std::string& dotted) {
  Meaning meaning = At(scope);
  for (const absl::string_view name : absl::StrSplit(dotted, '.')) {
    if (meaning.presence != Presence::kPresent) break;
    Meaning inner = meaning.opaque ? Unknown() : Meaning();
    for (const Place& place : meaning.places)
      inner.Merge(Attribute(place, std::string(name)));
    meaning = std::move(inner);
  }
  return meaning;
}

std::set<Place> Modules::BasesOf(const Place& place) {
  std::set<Place> bases;
  for (const Binding& binding : outline(place.file).bindings.at(place.name)) {
    if (binding.kind != Binding::kClass) continue;
    for (const absl::string_view base :
         absl::StrSplit(binding.target, ',', absl::SkipEmpty()))
      bases.merge(Find({place.file}, std::string(base)).places);
  }
  std::erase_if(bases, [&](const Place& base) {
    return base.name.empty() || base == place;
  });
  return bases;
}

const std::pair<std::set<std::string>, bool>& Modules::Exports(
    const std::string& file) {
  const auto [entry, is_new] = exports_.try_emplace(file);
  if (!is_new) return entry->second;
  auto& [names, whole] = entry->second;
  const Outline& own = outline(file);
  names = own.all;
  whole = own.has_whole_all;
  for (const std::string& module : own.all_of) {
    const std::set<Place> places = Find({file}, module).places;
    whole &= !places.empty();
    for (const Place& place : places) {
      const auto other = Exports(place.file);
      names.insert_range(other.first);
      whole &= other.second;
    }
  }
  return entry->second;
}

const std::set<std::string>& Modules::AllOf(const std::string& file) {
  return Exports(file).first;
}

bool Modules::HasWholeAll(const std::string& file) {
  return Exports(file).second;
}

}  // namespace reprise
