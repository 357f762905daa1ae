#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/rpc/connection.h"

namespace reprise {

struct DashboardOptions {
  // HOST:PORT. Port 0 is any that is free.
  std::string listen;
  // The flag that gave it, for messages.
  std::string listen_flag;
  // Off loopback it serves TLS: with the owner's own certificate, or else with
  // the self-signed one that is kept in `data`.
  Path data;
  Path certificate;
  Path key;
  // The only token that it takes, in return for all that the connection can
  // view. Empty: it passes each viewer's token on to the coordinator.
  std::string secret;
};

// Serves the pages and the metrics over HTTP until it is destroyed. It changes
// nothing, and gives no data without a token.
class Dashboard {
 public:
  static absl::StatusOr<std::unique_ptr<Dashboard>> Start(
      const DashboardOptions& options, Connection connection);
  ~Dashboard();

  // "http://127.0.0.1:7412/"
  const std::string& url() const;

 private:
  struct Parts;
  explicit Dashboard(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace reprise
