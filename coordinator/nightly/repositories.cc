#include "coordinator/nightly/repositories.h"

#include <re2/re2.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace reprise {
namespace {

absl::string_view Bare(absl::string_view url) {
  return absl::StripSuffix(absl::StripSuffix(url, "/"), ".git");
}

bool IsWildcard(const std::string& pattern) {
  return absl::EndsWith(pattern, "/*") || absl::EndsWith(pattern, ":*");
}

}  // namespace

absl::Status CheckRepository(const std::string& url) {
  if (RE2::PartialMatch(url, R"(^https?://[^/]*@|^\w+://[^/]*:[^/]*@)")) {
    return Problem("the repository's URL holds a user's name or password",
                   "all who may view would see it",
                   "leave it out, and give the coordinator's account a git "
                   "credential helper or an ssh key");
  }
  if (RE2::FullMatch(
          url,
          R"(((https?|ssh|git)://(\w[\w.-]*@)?(\w[\w.-]*|\[[\da-fA-F:]+\]))"
          R"((:\d+)?/|(file://)?/|(\w[\w.-]*@)?\w[\w.-]*:/?[\w~.])[^\pC*]*)")) {
    return absl::OkStatus();
  }
  return Problem("cannot fetch from '" + url + "'",
                 "it is no https, http, ssh or git URL, and no absolute path",
                 "write it as in https://example.org/team/shop.git or "
                 "git@example.org:team/shop.git");
}

absl::Status CheckRepositoryPattern(const std::string& pattern) {
  return CheckRepository(IsWildcard(pattern)
                             ? pattern.substr(0, pattern.size() - 1) + "name"
                             : pattern);
}

bool Covers(const std::string& pattern, const std::string& url) {
  if (!IsWildcard(pattern)) return Bare(pattern) == Bare(url);
  absl::string_view rest = url;
  // Nothing that a server or the file system could read as a way up or out.
  return absl::ConsumePrefix(&rest, absl::StripSuffix(pattern, "*")) &&
         RE2::FullMatch(std::string(rest), R"([\pL\pN_][\pL\pN_./+ -]*)") &&
         !absl::StrContains(rest, "..");
}

std::string ResolveSubmodule(std::string parent, absl::string_view url) {
  if (!absl::StartsWith(url, "./") && !absl::StartsWith(url, "../"))
    return std::string(url);
  if (!absl::EndsWith(parent, "/")) parent += '/';
  while (true) {
    if (absl::ConsumePrefix(&url, "../")) {
      RE2::Replace(&parent, "[^/:]+/$", "");
    } else if (!absl::ConsumePrefix(&url, "./")) {
      return absl::StrCat(parent, url);
    }
  }
}

}  // namespace reprise
