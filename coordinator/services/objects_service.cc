#include "common/base/cache.h"
#include "common/base/status.h"
#include "common/git/transfer.h"
#include "common/rpc/connection.h"
#include "coordinator/services/services.h"
#include "proto/service.grpc.pb.h"

namespace reprise {
namespace {

using Context = grpc::ServerContext;
using Stream = grpc::ServerReaderWriter<pb::Transfer, pb::Transfer>;

class ObjectsService : public pb::Objects::Service {
 public:
  explicit ObjectsService(Hub& hub) : hub_(hub) {}

  grpc::Status Upload(Context* context, Stream* stream) override {
    return ToGrpc([&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::string project,
                       Subject(*context, *stream, pb::Token::submit));
      RETURN_IF_ERROR(hub_.AuthorizeSubmit(*context, project).status());
      ASSIGN_OR_RETURN(ObjectStore store, ObjectStore::Open(ObjectStorePath(
                                              hub_.data(), project)));
      return ReceiveObjects(store,
                            Guarded(*context, *stream, pb::Token::submit));
    }());
  }

  grpc::Status Fetch(Context* context, Stream* stream) override {
    return ToGrpc([&]() -> absl::Status {
      ASSIGN_OR_RETURN(const SweepId id,
                       Subject(*context, *stream, pb::Token::agent));
      ASSIGN_OR_RETURN(const pb::Token token,
                       hub_.Authorize(*context, pb::Token::agent));
      ASSIGN_OR_RETURN(const pb::Execution execution,
                       hub_.Call([&](Engine& engine) {
                         return engine.LeasedExecution(token, id);
                       }));
      const Path folder = ObjectStorePath(hub_.data(), execution.project());
      ASSIGN_OR_RETURN(const ObjectStore store, ObjectStore::Open(folder));
      // Its objects may have gone with a damaged store, whose successor is
      // sound.
      const bool complete = HasObjects(store, execution);
      absl::Status sent =
          SendObjects(store, execution,
                      Guarded(*context, *stream, pb::Token::agent))
              .status();
      if (absl::IsDataLoss(sent)) {
        if (complete) DiscardCacheEntry(folder);
        const absl::Status lost =
            Problem("the coordinator's copy of the source was damaged",
                    sent.message(), "run the command again to send it anew");
        hub_.Call([&](Engine& engine) { engine.Fail(id, lost.message()); });
      }
      return sent;
    }());
  }

  grpc::Status Download(Context* context, Stream* stream) override {
    return ToGrpc([&]() -> absl::Status {
      ASSIGN_OR_RETURN(const SweepId id,
                       Subject(*context, *stream, pb::Token::submit));
      ASSIGN_OR_RETURN(const pb::Token token,
                       hub_.Authorize(*context, pb::Token::submit));
      ASSIGN_OR_RETURN(const pb::Execution execution,
                       hub_.Call([&](Engine& engine) {
                         return engine.StoredExecution(token, id);
                       }));
      ASSIGN_OR_RETURN(
          const ObjectStore store,
          ObjectStore::Open(ObjectStorePath(hub_.data(), execution.project())));
      if (!HasObjects(store, execution)) {
        return Problem(
            "the source of the sweep " + id + " is gone",
            "the cache that held it was trimmed",
            "run the sweep again, with the --seed that `reprise show` gives",
            absl::StatusCode::kNotFound);
      }
      return SendObjects(store, execution,
                         Guarded(*context, *stream, pb::Token::submit))
          .status();
    }());
  }

 private:
  absl::StatusOr<std::string> Subject(const Context& context, Stream& stream,
                                      pb::Token::Role role) {
    RETURN_IF_ERROR(hub_.Authorize(context, role).status());
    pb::Transfer first;
    if (stream.Read(&first) && !first.subject().empty()) return first.subject();
    return absl::InvalidArgumentError("a transfer must begin with its subject");
  }

  // A stream that ends when its token is revoked.
  TransferStream Guarded(const Context& context, Stream& stream,
                         pb::Token::Role role) {
    const auto allowed = [this, &context, role] {
      return hub_.Authorize(context, role).ok();
    };
    return {[allowed, &stream](pb::Transfer* it) {
              return stream.Read(it) && allowed();
            },
            [allowed, &stream](const pb::Transfer& it) {
              return allowed() && stream.Write(it);
            }};
  }

  Hub& hub_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeObjectsService(Hub& hub) {
  return std::make_unique<ObjectsService>(hub);
}

}  // namespace reprise
