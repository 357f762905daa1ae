#pragma once

#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "common/rpc/connection.h"

namespace reprise {

// With an agent's token, waits until a sweep has ended or `stop` is requested.
// It outlasts a coordinator that is away. An unknown sweep is an error.
absl::Status AwaitEnd(const Connection& connection, const std::string& sweep,
                      const std::stop_token& stop);

}  // namespace reprise
