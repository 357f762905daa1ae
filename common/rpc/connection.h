#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "common/base/fd.h"
#include "common/rpc/join.h"

namespace reprise {

// Agents and coordinators of different protocols refuse each other.
inline constexpr uint32_t kProtocol = 2;

// How often each side of a connection checks that the other is there.
inline constexpr int kKeepaliveMs = 5'000;

// The way to one coordinator, remote or embedded.
class Connection {
 public:
  // Over TLS, to the holder of the pinned key and no other.
  static Connection Dial(const Join& join);
  // To a coordinator in this process.
  static Connection Embedded(grpc::Server& server, std::string secret);
  // Over a socket that is connected and private already. It pings, so that
  // something comes back every kKeepaliveMs, and it is never made anew.
  static Connection Over(const Fd& socket);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

  // A context that carries the token.
  std::unique_ptr<grpc::ClientContext> NewContext() const;

  // Call it between tries. A lost connection is made anew only while some
  // thread waits for it, which a call that fails at once does not.
  void Pause() const;

  // The status of a call, with advice where the coordinator was not reached.
  absl::Status Explain(const grpc::Status& status) const;

  // Ends a two-way call of which this side's own work came to `outcome`. If
  // the stream broke, the error is the coordinator's.
  template <typename Stream>
  absl::Status Finish(Stream& stream, grpc::ClientContext& context,
                      const absl::Status& outcome) const {
    const bool failed_here = !outcome.ok() && !absl::IsUnavailable(outcome);
    if (failed_here) context.TryCancel();
    stream.WritesDone();
    const absl::Status remote = Explain(stream.Finish());
    return failed_here || remote.ok() ? outcome : remote;
  }

 private:
  std::shared_ptr<grpc::Channel> channel_;
  Join join_;
};

// The other end of Connection::Over.
void ServeOver(grpc::Server& server, const Fd& socket);

grpc::Status ToGrpc(const absl::Status& status);

// Keeps gRPC's own log off the terminal, unless REPRISE_LOG asks for it.
void QuietGrpc();

}  // namespace reprise
