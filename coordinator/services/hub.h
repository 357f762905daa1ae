#pragma once

#include <grpcpp/grpcpp.h>

#include <condition_variable>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "coordinator/engine/engine.h"
#include "coordinator/engine/loop.h"
#include "coordinator/store/tokens.h"

namespace reprise {

// What the services share: the engine on its thread, and the check of tokens.
// Any thread may use it.
class Hub {
 public:
  // An embedded hub stores no tokens. Its `owner_secret` may do everything, and
  // any other caller is an agent on a borrowed host.
  static absl::StatusOr<std::unique_ptr<Hub>> Open(Engine::Options options);

  const Path& data() const { return data_; }
  // Empty unless the hub is embedded.
  const std::string& owner_secret() const { return owner_secret_; }

  // The caller's token, if it is live and has the role. A submit token may
  // view.
  absl::StatusOr<pb::Token> Authorize(const grpc::ServerContextBase& context,
                                      pb::Token::Role role);
  // The same, for a token that must also be good for `project`.
  absl::StatusOr<pb::Token> AuthorizeSubmit(
      const grpc::ServerContextBase& context, const std::string& project);

  // Runs `task(engine)` on the engine's thread.
  template <typename Task>
  auto Call(Task task) {
    return loop_->Call([&] { return task(*engine_); });
  }
  void Post(std::function<void(Engine&)> task);

  // How many times reports have become available.
  uint64_t Reports();
  // Returns after `patience`, or once that count has passed `seen`.
  void AwaitReport(uint64_t seen, Clock::duration patience);

 private:
  Hub() = default;
  void Settle();

  Path data_;
  std::string owner_secret_;
  std::mutex mutex_;
  std::condition_variable reported_;
  uint64_t reports_ = 0;
  Instant enforced_;
  std::unique_ptr<Tokens> tokens_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Loop> loop_;
};

}  // namespace reprise
