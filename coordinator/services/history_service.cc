#include "coordinator/services/answer.h"
#include "coordinator/services/services.h"
#include "coordinator/store/history.h"
#include "proto/history.grpc.pb.h"

namespace reprise {
namespace {

using Context = grpc::ServerContext;
using Request = pb::HistoryRequest;

class HistoryService : public pb::History::Service {
 public:
  explicit HistoryService(Hub& hub) : hub_(hub), history_(hub.data()) {}

  grpc::Status Projects(Context* context, const Request* request,
                        pb::ProjectList* reply) override {
    return Answer(*context, *request, *reply, &History::Projects);
  }

  grpc::Status Rank(Context* context, const Request* request,
                    pb::Ranking* reply) override {
    return Answer(*context, *request, *reply, &History::Rank);
  }

  grpc::Status Timeline(Context* context, const Request* request,
                        pb::TestHistory* reply) override {
    return Answer(*context, *request, *reply, &History::Timeline);
  }

 private:
  template <typename Reply, typename Method>
  grpc::Status Answer(const Context& context, const Request& request,
                      Reply& reply, Method method) {
    return AnswerAs(pb::Token::view, hub_, context, reply,
                    [&](const pb::Token& token) {
                      return (history_.*method)(token, request);
                    });
  }

  Hub& hub_;
  History history_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHistoryService(Hub& hub) {
  return std::make_unique<HistoryService>(hub);
}

}  // namespace reprise
