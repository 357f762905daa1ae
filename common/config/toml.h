#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace reprise {

struct TomlEntry {
  // As text: one, or those of a list.
  std::vector<std::string> values;
  bool is_list = false;
  // The list also holds lists or tables, which `values` leaves out.
  bool is_nested = false;
  uint32_t line = 0;
};

// A document, flattened: "project.name". Empty tables are left out. A field of
// the tables in a list gathers its values: "authors.name".
using Toml = std::map<std::string, TomlEntry>;

// An error names the line.
absl::StatusOr<Toml> ParseToml(const std::string& text);

// Each table of the list `name` at the top of a document, flattened.
absl::StatusOr<std::vector<Toml>> ParseTomlTables(const std::string& text,
                                                  const std::string& name);

}  // namespace reprise
