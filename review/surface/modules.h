#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "review/surface/outline.h"
#include "review/surface/parser.h"

namespace reprise {

// The files of a git tree or a folder, by their paths.
struct SourceTree {
  std::function<bool(const std::string&)> has;
  std::function<absl::StatusOr<std::string>(const std::string&)> read;
};

enum class Presence {
  kAbsent,
  // It is imported from, or listed for, a module of the tree that lacks it.
  kDangling,
  kPresent,
};

// A class in a file, or with no name the file's module.
struct Place {
  std::string file;
  std::string name;

  auto operator<=>(const Place&) const = default;
};

// What a name leads to, in all branches of the code.
struct Meaning {
  Presence presence = Presence::kAbsent;
  // It may be something that the sources do not tell, with any member.
  bool opaque = false;
  std::set<Place> places;

  void Merge(const Meaning& other);
};

// Follows names through the imports, aliases and base classes of one tree's
// Python modules, which it reads as it needs them.
class Modules {
 public:
  // An import of a module that only `former` has is not taken for that of a
  // dependency.
  Modules(SourceTree tree, PythonParser& parser, Modules* former = nullptr)
      : tree_(std::move(tree)), parser_(parser), former_(former) {}

  // Reads many files faster than one by one.
  absl::Status Load(const std::vector<std::string>& files);
  // The first failure to read a file. Results since then mean nothing.
  const absl::Status& status() const { return status_; }

  const SourceTree& tree() const { return tree_; }
  const Outline& outline(const std::string& file);

  // The file of the module or package at `stem`, a path with no suffix.
  std::optional<std::string> FileAt(const std::string& stem) const;
  // The file that `file` means by `module`, if it is in the tree.
  std::optional<std::string> Import(const std::string& file,
                                    const std::string& module) const;

  // An attribute of a module or class, or "a.b.c".
  Meaning Find(const Place& scope, const std::string& dotted);
  // The classes of the tree that a class names as its bases.
  std::set<Place> BasesOf(const Place& place);

  // Its __all__, as far as that can be told.
  const std::set<std::string>& AllOf(const std::string& file);
  bool HasWholeAll(const std::string& file);

 private:
  Meaning Attribute(const Place& scope, const std::string& name);
  Meaning Follow(const Place& place, const Binding& binding);
  Meaning Bound(const Place& place);
  Meaning FromStars(const std::string& file, const std::string& name);
  Meaning OfModule(const std::string& file, const std::string& module);
  std::vector<std::string> StemsOf(const std::string& file,
                                   const std::string& module) const;
  const std::pair<std::set<std::string>, bool>& Exports(
      const std::string& file);

  SourceTree tree_;
  PythonParser& parser_;
  Modules* former_;
  absl::Status status_;
  std::map<std::string, const Outline*> outlines_;
  std::map<std::string, std::pair<std::set<std::string>, bool>> exports_;
  // What is being followed, since imports and aliases can form circles.
  std::set<Place> open_;
};

// "a/b" for "a/b.py" and for "a/b/__init__.py".
std::string StemOf(const std::string& file);
bool IsPackageFile(absl::string_view file);

}  // namespace reprise
