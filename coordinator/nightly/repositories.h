#pragma once

#include <algorithm>
#include <string>

#include "absl/status/status.h"

// Which repositories the coordinator fetches.

namespace reprise {

// Refuses all but https, http, ssh and git URLs, USER@HOST:PATH, and absolute
// paths; and any that holds a secret.
absl::Status CheckRepository(const std::string& url);

// A pattern is a repository, or ends in "/*" or ":*" for all below.
absl::Status CheckRepositoryPattern(const std::string& pattern);
bool Covers(const std::string& pattern, const std::string& url);

template <typename Patterns>
bool AnyCovers(const Patterns& patterns, const std::string& url) {
  return std::ranges::any_of(
      patterns, [&](const std::string& it) { return Covers(it, url); });
}

// A submodule's URL, which may be relative to that of its parent.
std::string ResolveSubmodule(std::string parent, absl::string_view url);

}  // namespace reprise
