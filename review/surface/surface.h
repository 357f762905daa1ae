#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "review/surface/modules.h"

// Which names of a module are public, and whether they still are.

namespace reprise {

struct Symbol {
  // "parse_row", "Row.cells"
  std::string name;
  Presence presence = Presence::kPresent;
  bool is_module = false;
  // For a member of a class that has it from another public class, where that
  // one is. Such a member is not listed a second time.
  std::optional<Place> shown_at;
};

// By the conventions of pytest and unittest.
bool IsTestCode(absl::string_view file);

// A Python file that others may import: no test, private module or script that
// configures a tool.
bool IsPublicModule(absl::string_view file);

// What `from file import *` binds.
std::set<std::string> StarNames(Modules& modules, const std::string& file);

// Sorted by name.
std::vector<Symbol> PublicSymbols(Modules& modules, const std::string& file);

// Nullopt if `file` still offers the symbol. Otherwise why not, which is empty
// where the module no longer mentions it.
std::optional<std::string> WhyGone(Modules& modules, const std::string& file,
                                   const Symbol& symbol);

// The file that now holds the module which `file` held: the same, a package in
// its place, or one in or out of a `src` folder.
std::optional<std::string> Successor(const Modules& modules,
                                     const std::string& file);

}  // namespace reprise
