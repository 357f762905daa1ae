#include "common/config/toml.h"

#include <toml++/toml.h>

#include <sstream>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace reprise {
namespace {

std::string TextOf(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_floating_point())
    return absl::StrCat(number->get());
  if (const auto* number = node.as_integer())
    return absl::StrCat(number->get());
  std::ostringstream out;
  node.visit([&](const auto& value) { out << value; });
  return out.str();
}

void Flatten(const toml::table& table, const std::string& prefix, Toml& flat) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    if (const toml::table* inner = node.as_table()) {
      Flatten(*inner, name + ".", flat);
      continue;
    }
    TomlEntry& entry = flat[name] = {.is_list = node.is_array(),
                                     .line = node.source().begin.line};
    if (!entry.is_list) {
      entry.values = {TextOf(node)};
      continue;
    }
    for (const toml::node& element : *node.as_array()) {
      entry.is_nested |= !element.is_value();
      if (element.is_value()) entry.values.push_back(TextOf(element));
      if (!element.is_table()) continue;
      for (const auto& [field, value] : *element.as_table()) {
        flat[name + "." + std::string(field.str())].values.push_back(
            TextOf(value));
      }
    }
  }
}

absl::StatusOr<toml::table> Parse(const std::string& text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", error.source().begin.line, ": ",
                     std::string(error.description())));
  }
}

}  // namespace

absl::StatusOr<Toml> ParseToml(const std::string& text) {
  ASSIGN_OR_RETURN(const toml::table document, Parse(text));
  Toml flat;
  Flatten(document, "", flat);
  return flat;
}

absl::StatusOr<std::vector<Toml>> ParseTomlTables(const std::string& text,
                                                  const std::string& name) {
  ASSIGN_OR_RETURN(const toml::table document, Parse(text));
  const toml::array* list = document[name].as_array();
  if (list == nullptr || !(list->empty() || list->is_array_of_tables()))
    return absl::InvalidArgumentError("each entry must begin with [[" + name +
                                      "]]");
  std::vector<Toml> tables;
  for (const toml::node& table : *list)
    Flatten(*table.as_table(), "", tables.emplace_back());
  return tables;
}

}  // namespace reprise
