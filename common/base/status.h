#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace reprise {

// An error for a person: what went wrong, why, and what to do next. An empty
// `cause` or `next` is left out.
absl::Status Problem(
    absl::string_view what, absl::string_view cause, absl::string_view next,
    absl::StatusCode code = absl::StatusCode::kInvalidArgument);

// The failure of a system call, from errno: "cannot <action>: <reason>".
absl::Status SystemError(absl::string_view action);

}  // namespace reprise

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

#define REPRISE_JOIN_TOKENS(a, b) a##b
#define REPRISE_UNIQUE(line) REPRISE_JOIN_TOKENS(status_or_, line)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression) \
  REPRISE_ASSIGN(REPRISE_UNIQUE(__COUNTER__), target, expression)
#define REPRISE_ASSIGN(result, target, expression) \
  auto result = (expression);                      \
  if (!result.ok()) return result.status();        \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
