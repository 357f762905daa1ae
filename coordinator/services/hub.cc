#include "coordinator/services/hub.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/digest.h"
#include "common/base/status.h"

namespace reprise {

absl::StatusOr<std::unique_ptr<Hub>> Hub::Open(Engine::Options options) {
  std::unique_ptr<Hub> hub(new Hub);
  hub->data_ = options.data;
  if (options.embedded) {
    hub->owner_secret_ = absl::WebSafeBase64Escape(RandomBytes(24));
  } else {
    ASSIGN_OR_RETURN(hub->tokens_, Tokens::Open(options.data));
  }
  options.on_report = [self = hub.get()] {
    const std::lock_guard lock(self->mutex_);
    ++self->reports_;
    self->reported_.notify_all();
  };
  ASSIGN_OR_RETURN(hub->engine_, Engine::Open(std::move(options)));
  hub->loop_ = std::make_unique<Loop>([self = hub.get()] { self->Settle(); });
  return hub;
}

void Hub::Settle() {
  if (tokens_ && Clock::now() - enforced_ >= std::chrono::seconds(1)) {
    enforced_ = Clock::now();
    if (const auto tokens = tokens_->List(); tokens.ok())
      engine_->Enforce(*tokens);
  }
  engine_->Settle();
}

absl::StatusOr<pb::Token> Hub::Authorize(const grpc::ServerContextBase& context,
                                         pb::Token::Role role) {
  absl::string_view secret;
  if (const auto header = context.client_metadata().find("authorization");
      header != context.client_metadata().end()) {
    secret = absl::StripPrefix({header->second.data(), header->second.size()},
                               "Bearer ");
  }
  pb::Token token;
  if (tokens_) {
    ASSIGN_OR_RETURN(token, tokens_->Check(secret));
  } else if (Sha256Of(secret) == Sha256Of(owner_secret_)) {
    token.set_name("local");
    return token;
  } else {
    token.set_name("ssh");
    token.set_role(pb::Token::agent);
  }
  if (token.role() == role ||
      (role == pb::Token::view && token.role() == pb::Token::submit)) {
    return token;
  }
  const std::string& needed = pb::Token::Role_Name(role);
  return Problem("this needs a token with the role " + needed,
                 absl::StrCat("the token ", token.name(), " has the role ",
                              pb::Token::Role_Name(token.role())),
                 "get one from `reprise token create --role " + needed + "`",
                 absl::StatusCode::kPermissionDenied);
}

absl::StatusOr<pb::Token> Hub::AuthorizeSubmit(
    const grpc::ServerContextBase& context, const std::string& project) {
  ASSIGN_OR_RETURN(pb::Token token, Authorize(context, pb::Token::submit));
  if (MaySee(token, project)) return token;
  return Problem(
      "the token " + token.name() + " cannot submit to the project " + project,
      "it is limited to " + absl::StrJoin(token.projects(), ", "),
      "use another token, or set `project` in reprise.toml",
      absl::StatusCode::kPermissionDenied);
}

void Hub::Post(std::function<void(Engine&)> task) {
  loop_->Post([this, task = std::move(task)] { task(*engine_); });
}

uint64_t Hub::Reports() {
  const std::lock_guard lock(mutex_);
  return reports_;
}

void Hub::AwaitReport(uint64_t seen, Clock::duration patience) {
  std::unique_lock lock(mutex_);
  reported_.wait_for(lock, patience, [&] { return reports_ > seen; });
}

}  // namespace reprise
