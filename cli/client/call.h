#pragma once

#include <chrono>

#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/process/signals.h"
#include "common/rpc/connection.h"

namespace reprise {

// One call of any service, made once.
template <typename Stub, typename Request, typename Reply>
absl::StatusOr<Reply> CallOnce(
    const Connection& connection,
    grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
    const Request& request) {
  const auto context = connection.NewContext();
  context->set_deadline(std::chrono::system_clock::now() +
                        std::chrono::minutes(2));
  const OnInterrupt stop([&] { context->TryCancel(); });
  Stub stub(connection.channel());
  Reply reply;
  RETURN_IF_ERROR(
      connection.Explain((stub.*method)(context.get(), request, &reply)));
  return reply;
}

}  // namespace reprise
