#include "common/config/toml_filter.h"

#include <toml++/toml.h>

#include <sstream>

#include "common/base/status.h"
#include "common/config/toml.h"

namespace reprise {

absl::StatusOr<std::string> FilterToml(const std::string& text,
                                       const TomlFilter& keep) {
  RETURN_IF_ERROR(ParseToml(text).status());
  toml::table document = toml::parse(text);
  for (auto entry = document.begin(); entry != document.end();) {
    const std::string key(entry->first.str());
    const auto keeps = [&](const toml::node& node) {
      return keep(key, node.is_string() ? &node.as_string()->get() : nullptr);
    };
    toml::array* list = entry->second.as_array();
    if (list != nullptr) {
      for (auto element = list->cbegin(); element != list->cend();)
        element = keeps(*element) ? element + 1 : list->erase(element);
    }
    const bool kept = list == nullptr ? keeps(entry->second) : !list->empty();
    entry = kept ? std::next(entry) : document.erase(entry);
  }
  std::ostringstream out;
  out << document << '\n';
  return out.str();
}

}  // namespace reprise
