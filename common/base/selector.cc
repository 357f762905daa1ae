#include "common/base/selector.h"

#include <algorithm>

namespace reprise {

absl::string_view FileOf(absl::string_view selector) {
  return selector.substr(0, selector.find("::"));
}

absl::string_view FolderOf(absl::string_view file) {
  const size_t slash = file.rfind('/');
  return file.substr(0, slash == absl::string_view::npos ? 0 : slash);
}

std::vector<absl::string_view> SelectorsOf(absl::string_view test) {
  std::vector<absl::string_view> selectors = {test};
  absl::string_view path = FileOf(test);
  // Whatever stands in the brackets of a case is no separator.
  for (absl::string_view name = test.substr(0, test.find('[', path.size()));
       name.size() > path.size() + 1; name = name.substr(0, name.rfind("::"))) {
    selectors.push_back(name);
  }
  for (; !path.empty(); path = FolderOf(path)) selectors.push_back(path);
  selectors.insert(selectors.end(), {".", ""});
  return selectors;
}

bool Selects(absl::string_view selector, absl::string_view test) {
  return std::ranges::contains(SelectorsOf(test), selector);
}

bool Selection::Has(absl::string_view test) const {
  return std::ranges::any_of(SelectorsOf(test), [&](absl::string_view it) {
    return selectors_.contains(it);
  });
}

}  // namespace reprise
