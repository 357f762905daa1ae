#pragma once

#include <chrono>
#include <future>

#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/process/signals.h"
#include "common/rpc/connection.h"

namespace reprise {

// One call of any service, made once. An interrupt ends it within 5 s, not at
// once: a sweep that is being submitted must get its id, and then be cancelled.
template <typename Stub, typename Request, typename Reply>
absl::StatusOr<Reply> CallOnce(
    const Connection& connection,
    grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
    const Request& request) {
  const auto context = connection.NewContext();
  context->set_deadline(std::chrono::system_clock::now() +
                        std::chrono::minutes(2));
  Stub stub(connection.channel());
  Reply reply;
  auto call = std::async(std::launch::async, method, &stub, context.get(),
                         std::cref(request), &reply);
  while (call.wait_for(std::chrono::seconds(5)) != std::future_status::ready)
    if (Interrupts() > 0) context->TryCancel();
  RETURN_IF_ERROR(connection.Explain(call.get()));
  return reply;
}

}  // namespace reprise
