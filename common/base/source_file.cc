#include "common/base/source_file.h"

#include <re2/re2.h>

#include "absl/strings/match.h"
#include "common/base/selector.h"

namespace reprise {

absl::string_view SourceFileOf(absl::string_view test) {
  static const RE2 kSource(R"(\.(py|rs|[cm]?[jt]sx?|md|rst|txt|ya?ml)$)");
  const absl::string_view file = FileOf(test);
  const bool command = file == test && absl::StrContains(test, ' ');
  return !command && RE2::PartialMatch({file.data(), file.size()}, kSource)
             ? file
             : absl::string_view();
}

}  // namespace reprise
