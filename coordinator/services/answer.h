#pragma once

#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "coordinator/services/hub.h"

namespace reprise {

// Sets `reply` to `ask(token)`, for a caller whose token has the role.
template <typename Reply, typename Ask>
grpc::Status AnswerAs(pb::Token::Role role, Hub& hub,
                      const grpc::ServerContext& context, Reply& reply,
                      Ask ask) {
  return ToGrpc([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const pb::Token token, hub.Authorize(context, role));
    ASSIGN_OR_RETURN(reply, ask(token));
    return absl::OkStatus();
  }());
}

}  // namespace reprise
