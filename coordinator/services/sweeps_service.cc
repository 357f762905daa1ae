#include "common/base/status.h"
#include "common/git/transfer.h"
#include "common/rpc/connection.h"
#include "coordinator/services/services.h"
#include "proto/service.grpc.pb.h"

namespace reprise {
namespace {

using Context = grpc::ServerContext;

constexpr std::chrono::milliseconds kProgressPeriod(200);

class SweepsService : public pb::Sweeps::Service {
 public:
  explicit SweepsService(Hub& hub) : hub_(hub) {}

  grpc::Status Submit(Context* context, const pb::SweepSpec* spec,
                      pb::SweepId* id) override {
    return ToGrpc([&]() -> absl::Status {
      const pb::Execution& execution = spec->execution();
      ASSIGN_OR_RETURN(const pb::Token token,
                       hub_.AuthorizeSubmit(*context, execution.project()));
      ASSIGN_OR_RETURN(
          const ObjectStore store,
          ObjectStore::Open(ObjectStorePath(hub_.data(), execution.project())));
      if (!HasObjects(store, execution)) {
        return absl::AbortedError(
            "the coordinator lacks the sweep's git objects");
      }
      ASSIGN_OR_RETURN(*id->mutable_id(), hub_.Call([&](Engine& engine) {
        return engine.Submit(token, *spec);
      }));
      return absl::OkStatus();
    }());
  }

  grpc::Status Watch(Context* context, const pb::SweepId* id,
                     grpc::ServerWriter<pb::Update>* writer) override {
    while (true) {
      const uint64_t seen = hub_.Reports();
      pb::Update update;
      grpc::Status status =
          Answer(*context, update, [&](Engine& engine, const pb::Token& token) {
            return engine.Poll(token, id->id());
          });
      if (!status.ok() || !writer->Write(update) || update.has_report())
        return status;
      hub_.AwaitReport(seen, kProgressPeriod);
    }
  }

  grpc::Status Show(Context* context, const pb::SweepId* id,
                    pb::Report* report) override {
    return Answer(*context, *report,
                  [&](Engine& engine, const pb::Token& token) {
                    return engine.Show(token, id->id());
                  });
  }

  grpc::Status List(Context* context, const pb::ListRequest* request,
                    pb::SweepList* list) override {
    return Answer(*context, *list, [&](Engine& engine, const pb::Token& token) {
      return engine.List(token, request->limit());
    });
  }

  grpc::Status Fleet(Context* context, const pb::Nothing* /*request*/,
                     pb::FleetStatus* fleet) override {
    return Answer(*context, *fleet, [](Engine& engine, const pb::Token& token) {
      return absl::StatusOr<pb::FleetStatus>(engine.Fleet(token));
    });
  }

  grpc::Status Counters(Context* context, const pb::Nothing* /*request*/,
                        pb::Activity* activity) override {
    return Answer(*context, *activity,
                  [](Engine& engine, const pb::Token& /*token*/) {
                    return absl::StatusOr<pb::Activity>(engine.Counters());
                  });
  }

  grpc::Status Series(Context* context, const pb::RunName* name,
                      pb::RunSeries* series) override {
    return Answer(*context, *series,
                  [&](Engine& engine, const pb::Token& token) {
                    return engine.Series(token, *name);
                  });
  }

  grpc::Status Recall(Context* context, const pb::RunName* name,
                      pb::Recollection* found) override {
    return Answer(
        *context, *found,
        [&](Engine& engine, const pb::Token& token) {
          return engine.Recall(token, *name);
        },
        pb::Token::submit);
  }

  grpc::Status Cancel(Context* context, const pb::SweepId* id,
                      pb::Nothing* /*reply*/) override {
    const auto token = hub_.Authorize(*context, pb::Token::submit);
    if (!token.ok()) return ToGrpc(token.status());
    return ToGrpc(hub_.Call(
        [&](Engine& engine) { return engine.Cancel(*token, id->id()); }));
  }

 private:
  template <typename Reply, typename Ask>
  grpc::Status Answer(const Context& context, Reply& reply, Ask ask,
                      pb::Token::Role role = pb::Token::view) {
    return ToGrpc([&]() -> absl::Status {
      ASSIGN_OR_RETURN(const pb::Token token, hub_.Authorize(context, role));
      ASSIGN_OR_RETURN(
          reply, hub_.Call([&](Engine& engine) { return ask(engine, token); }));
      return absl::OkStatus();
    }());
  }

  Hub& hub_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSweepsService(Hub& hub) {
  return std::make_unique<SweepsService>(hub);
}

}  // namespace reprise
