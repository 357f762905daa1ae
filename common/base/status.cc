#include "common/base/status.h"

#include <cerrno>
#include <string>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace reprise {

absl::Status Problem(absl::string_view what, absl::string_view cause,
                     absl::string_view next, absl::StatusCode code) {
  std::string message(what);
  const auto add = [&](absl::string_view label, absl::string_view text) {
    text = absl::StripAsciiWhitespace(text);
    if (text.empty()) return;
    absl::StrAppend(&message, "\n  ", label,
                    absl::StrReplaceAll(text, {{"\n", "\n         "}}));
  };
  add("cause: ", cause);
  add("next:  ", next);
  return {code, message};
}

absl::Status SystemError(absl::string_view action) {
  const int number = errno;
  return {number == ENOENT ? absl::StatusCode::kNotFound
                           : absl::StatusCode::kInternal,
          absl::StrCat("cannot ", action, ": ",
                       std::generic_category().message(number))};
}

}  // namespace reprise
