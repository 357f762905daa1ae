#include "coordinator/services/loans_service.h"

#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "proto/machines.grpc.pb.h"

namespace reprise {
namespace {

class LoansService : public pb::Loans::Service {
 public:
  explicit LoansService(Hub& hub) : hub_(hub) {}

  grpc::Status Check(grpc::ServerContext* context, const pb::Loan* loan,
                     pb::Loan* answer) override {
    return ToGrpc([&]() -> absl::Status {
      ASSIGN_OR_RETURN(const pb::Token token,
                       hub_.Authorize(*context, pb::Token::agent));
      ASSIGN_OR_RETURN(const pb::Update update, hub_.Call([&](Engine& engine) {
        return engine.Poll(token, loan->sweep());
      }));
      answer->set_ended(update.has_report());
      return absl::OkStatus();
    }());
  }

 private:
  Hub& hub_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLoansService(Hub& hub) {
  return std::make_unique<LoansService>(hub);
}

}  // namespace reprise
