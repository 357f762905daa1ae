#include "common/config/toml.h"

#include <toml++/toml.h>

#include <sstream>

#include "absl/strings/str_cat.h"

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

}  // namespace

absl::StatusOr<Toml> ParseToml(const std::string& text) {
  try {
    Toml flat;
    Flatten(toml::parse(text), "", flat);
    return flat;
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", error.source().begin.line, ": ",
                     std::string(error.description())));
  }
}

}  // namespace reprise
