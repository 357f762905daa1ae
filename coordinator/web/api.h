#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/connection.h"

namespace reprise {

// What a viewer may ask. Each answer comes from the coordinator's own services,
// which alone decide what a token may see.
class Api {
 public:
  // An empty `secret` leaves the calls with the connection's own.
  Api(const Connection& connection, std::string secret)
      : connection_(connection), secret_(std::move(secret)) {}

  // In JSON. `parameters` are the fields of the request's message.
  absl::StatusOr<std::string> Ask(
      const std::string& question,
      const std::multimap<std::string, std::string>& parameters) const;

  absl::StatusOr<std::string> Metrics() const;

 private:
  std::unique_ptr<grpc::ClientContext> NewContext() const;
  template <typename Stub, typename Request, typename Reply>
  absl::StatusOr<Reply> Call(grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                          const Request&,
                                                          Reply*),
                             const std::string& request) const;
  absl::StatusOr<std::string> Progress(const std::string& request) const;

  const Connection& connection_;
  std::string secret_;
};

}  // namespace reprise
