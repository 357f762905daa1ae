#pragma once

#include <git2.h>

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace reprise {

// Call it before anything else of libgit2.
void StartGitLibrary();

template <auto Free>
struct GitFree {
  void operator()(auto* handle) const noexcept { Free(handle); }
};

template <typename T, auto Free>
using GitHandle = std::unique_ptr<T, GitFree<Free>>;

// libgit2's last error, for a call that returned `code`.
inline absl::Status GitStatus(int code, absl::string_view action) {
  if (code >= 0) return absl::OkStatus();
  const git_error* cause = git_error_last();
  return absl::InternalError(
      absl::StrCat("cannot ", action, ": ",
                   cause != nullptr ? cause->message : "no reason given"));
}

}  // namespace reprise
