#pragma once

#include <stop_token>

#include "absl/status/statusor.h"
#include "common/base/fd.h"

namespace reprise {

// An agent's end of an ssh connection. gRPC needs a socket and sshd gives
// pipes, so this copies between them.
class Relay {
 public:
  // Takes standard input and output for itself, and says "ready" there.
  static absl::StatusOr<Relay> Open();

  // For Connection::Over.
  const Fd& socket() const { return far_; }

  // Copies until either side closes or `stop` is requested. Gives an error if
  // the command falls silent, as it does when its machine vanishes.
  absl::Status Run(const std::stop_token& stop) const;

 private:
  Fd in_;
  Fd out_;
  Fd near_;
  Fd far_;
};

}  // namespace reprise
