#include "coordinator/store/tokens.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/store/database.h"

namespace reprise {
namespace {

constexpr size_t kSecretBytes = 24;

// By hash.
std::vector<std::pair<std::string, pb::Token>> All(Database& database) {
  std::vector<std::pair<std::string, pb::Token>> all;
  for (auto row = database.Query("tokens"); row.Next();) {
    row.Parse(1, all.emplace_back(row[0].getString(), pb::Token()).second);
  }
  return all;
}

}  // namespace

bool IsLive(const pb::Token& token) {
  return !token.revoked() &&
         (!token.has_expires() || Timestamp(absl::Now()) < token.expires());
}

bool MaySee(const pb::Token& token, const std::string& project) {
  return token.projects().empty() ||
         std::ranges::contains(token.projects(), project);
}

std::string ScheduleTokenName(const std::string& schedule,
                              const std::string& id) {
  return "schedule:" + schedule + ":" + id;
}

std::string ScheduleOf(const pb::Token& token) {
  const std::vector<std::string> parts = absl::StrSplit(token.name(), ':');
  return parts.size() == 3 && parts[0] == "schedule" ? parts[1] : "";
}

Tokens::Tokens(std::unique_ptr<Database> database)
    : database_(std::move(database)) {}
Tokens::~Tokens() = default;

absl::StatusOr<std::unique_ptr<Tokens>> Tokens::Open(const Path& data) {
  ASSIGN_OR_RETURN(auto database, Database::Open(data));
  return std::unique_ptr<Tokens>(new Tokens(std::move(database)));
}

absl::StatusOr<std::string> Tokens::Create(const pb::Token& token) {
  const std::lock_guard lock(mutex_);
  std::string secret = absl::WebSafeBase64Escape(RandomBytes(kSecretBytes));
  bool taken = false;
  RETURN_IF_ERROR(database_->Write([&] {
    taken = std::ranges::any_of(All(*database_), [&](const auto& other) {
      return other.second.name() == token.name() && IsLive(other.second);
    });
    if (!taken)
      database_->Execute("set_token", Database::Blob{Sha256Of(secret)}, token);
  }));
  if (!taken) return secret;
  return Problem("there is a token called " + token.name() + " already", "",
                 "choose another name, or revoke that one first");
}

absl::Status Tokens::Revoke(const std::string& name) {
  const std::lock_guard lock(mutex_);
  bool found = false;
  RETURN_IF_ERROR(database_->Write([&] {
    for (auto& [hash, token] : All(*database_)) {
      if (token.name() != name) continue;
      found = true;
      token.set_revoked(true);
      database_->Execute("set_token", Database::Blob{hash}, token);
    }
  }));
  if (found) return absl::OkStatus();
  return Problem("there is no token called " + name, "",
                 "see the names with `reprise token list`");
}

absl::Status Tokens::Remove(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return database_->Write([&] {
    for (const auto& [hash, token] : All(*database_)) {
      if (token.name() == name)
        database_->Execute("drop_token", Database::Blob{hash});
    }
  });
}

absl::StatusOr<pb::TokenList> Tokens::List() {
  const std::lock_guard lock(mutex_);
  pb::TokenList list;
  RETURN_IF_ERROR(database_->Read([&] {
    for (const auto& [hash, token] : All(*database_))
      *list.add_tokens() = token;
  }));
  return list;
}

absl::StatusOr<pb::Token> Tokens::Check(absl::string_view secret) {
  const std::lock_guard lock(mutex_);
  pb::Token token;
  const absl::Status read = database_->Read([&] {
    auto row = database_->Query("token", Database::Blob{Sha256Of(secret)});
    if (row.Next()) row.Parse(0, token);
  });
  if (!read.ok())
    return absl::UnavailableError("the coordinator cannot read its tokens");
  if (!token.name().empty() && IsLive(token)) return token;
  const char* cause = token.revoked() ? "it was revoked" : "it has expired";
  return Problem(
      "the coordinator refuses the token",
      token.name().empty() ? "it is not one of this coordinator's" : cause,
      "ask its owner for a new join string, from `reprise token create`",
      absl::StatusCode::kUnauthenticated);
}

}  // namespace reprise
