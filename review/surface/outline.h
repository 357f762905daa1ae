#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace reprise {

// One way in which a module or class gets a name.
struct Binding {
  enum Kind {
    // A function or a literal: it has no members of the project's making.
    kFunction,
    // What an expression gives, which may be anything.
    kValue,
    // `target` has its bases, between commas.
    kClass,
    // name = target
    kAlias,
    // import module
    kImport,
    // from module import target
    kFrom,
    // The module's __getattr__ serves it.
    kLazy,
  };
  enum Offer {
    // A loop's variable, an attribute, or an import that the module uses.
    kIncidental,
    // A definition, or an import that the module does not use.
    kOffered,
    // import a as a
    kExplicit,
  };
  Kind kind = kValue;
  Offer offer = kIncidental;
  // With a dot for each level of a relative import.
  std::string module;
  std::string target;

  bool operator==(const Binding&) const = default;
};

struct SyntaxFault {
  // Zero if there is none.
  int line = 0;
  std::string message;
};

// What a module's syntax tree says of its names, in all of its branches.
struct Outline {
  // Members are named "Class.member".
  std::map<std::string, std::vector<Binding>> bindings;
  // The modules of `from module import *`.
  std::vector<std::string> stars;
  // The names of what __getattr__ passes every question on to.
  std::vector<std::string> forwards;
  // __all__ is there, and the syntax tree tells all of it.
  bool has_whole_all = false;
  std::set<std::string> all;
  // The names of the modules whose __all__ it includes.
  std::vector<std::string> all_of;
  SyntaxFault fault;
};

struct Assertion {
  int line = 0;
  std::string text;
  // Equal for two that claim the same, however they are laid out.
  std::string claim;
};

struct Assertions {
  std::vector<Assertion> list;
  SyntaxFault fault;
};

// From the answers of outline.py, whose rows have fields between tabs: kind,
// name, module, target and offer; or line, text and claim; or "!", line and
// message.
Outline ReadOutline(absl::string_view rows);
Assertions ReadAssertions(absl::string_view rows);

}  // namespace reprise
