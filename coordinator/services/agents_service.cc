#include <deque>
#include <mutex>

#include "common/rpc/connection.h"
#include "coordinator/services/services.h"
#include "proto/service.grpc.pb.h"

namespace reprise {
namespace {

using Reactor = grpc::ServerBidiReactor<pb::FromAgent, pb::ToAgent>;

// One agent's stream, with no thread of its own. The next message is read only
// once the engine has handled the last, so a fast agent cannot flood it.
class AgentStream : public Reactor,
                    public AgentPort,
                    public std::enable_shared_from_this<AgentStream> {
 public:
  explicit AgentStream(Hub& hub) : hub_(hub) {}

  void Begin(const absl::StatusOr<pb::Token>& token) {
    self_ = shared_from_this();
    if (!token.ok()) return Close(token.status());
    token_ = *token;
    ReadNext();
  }

  void Send(pb::ToAgent order) override {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    orders_.push_back(std::move(order));
    if (orders_.size() == 1) StartWrite(&orders_.front());
  }

  void Close(const absl::Status& status) override {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(closed_, true)) Finish(ToGrpc(status));
  }

 private:
  void ReadNext() {
    const std::lock_guard lock(mutex_);
    if (!closed_) StartRead(&message_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Close(absl::UnavailableError("the stream has ended"));
    hub_.Post([self = self_](Engine& engine) {
      pb::FromAgent message;
      message.Swap(&self->message_);
      engine.Receive(self, self->token_, std::move(message));
      self->ReadNext();
    });
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Close(absl::UnavailableError("the stream has ended"));
    const std::lock_guard lock(mutex_);
    orders_.pop_front();
    if (!orders_.empty() && !closed_) StartWrite(&orders_.front());
  }

  void OnDone() override {
    hub_.Post([self = std::move(self_)](Engine& engine) {
      engine.Disconnect(self.get());
    });
  }

  Hub& hub_;
  std::shared_ptr<AgentStream> self_;  // Until gRPC is done with it.
  pb::Token token_;
  pb::FromAgent message_;
  std::recursive_mutex mutex_;
  std::deque<pb::ToAgent> orders_;
  bool closed_ = false;
};

class AgentsService : public pb::Agents::CallbackService {
 public:
  explicit AgentsService(Hub& hub) : hub_(hub) {}

  Reactor* Connect(grpc::CallbackServerContext* context) override {
    const auto stream = std::make_shared<AgentStream>(hub_);
    stream->Begin(hub_.Authorize(*context, pb::Token::agent));
    return stream.get();
  }

 private:
  Hub& hub_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAgentsService(Hub& hub) {
  return std::make_unique<AgentsService>(hub);
}

}  // namespace reprise
