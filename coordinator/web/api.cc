#include "coordinator/web/api.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "coordinator/web/metrics.h"
#include "proto/history.grpc.pb.h"
#include "proto/schedule.grpc.pb.h"
#include "proto/service.grpc.pb.h"

namespace reprise {
namespace {

using History = pb::History::Stub;
using Sweeps = pb::Sweeps::Stub;

constexpr std::chrono::seconds kDeadline(60);

template <typename Request>
absl::StatusOr<Request> Parse(const std::string& json) {
  Request request;
  const auto parsed =
      google::protobuf::util::JsonStringToMessage(json, &request);
  if (parsed.ok()) return request;
  return Problem("cannot read the request", std::string(parsed.message()), "");
}

template <typename Reply>
absl::StatusOr<std::string> AsJson(const absl::StatusOr<Reply>& reply) {
  RETURN_IF_ERROR(reply.status());
  return CompactJson(*reply);
}

}  // namespace

std::unique_ptr<grpc::ClientContext> Api::NewContext() const {
  auto context = connection_.NewContext();
  if (!secret_.empty())
    context->AddMetadata("authorization", "Bearer " + secret_);
  context->set_deadline(std::chrono::system_clock::now() + kDeadline);
  return context;
}

template <typename Stub, typename Request, typename Reply>
absl::StatusOr<Reply> Api::Call(
    grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
    const std::string& request) const {
  ASSIGN_OR_RETURN(const Request parsed, Parse<Request>(request));
  Stub stub(connection_.channel());
  Reply reply;
  RETURN_IF_ERROR(
      connection_.Explain((stub.*method)(NewContext().get(), parsed, &reply)));
  return reply;
}

// Null once the sweep has ended.
absl::StatusOr<std::string> Api::Progress(const std::string& request) const {
  ASSIGN_OR_RETURN(const pb::SweepId id, Parse<pb::SweepId>(request));
  const auto context = NewContext();
  Sweeps stub(connection_.channel());
  const auto stream = stub.Watch(context.get(), id);
  pb::Update update;
  const bool heard = stream->Read(&update);
  if (heard) context->TryCancel();
  const absl::Status ended = connection_.Explain(stream->Finish());
  if (!heard) RETURN_IF_ERROR(ended);
  return update.has_progress() ? CompactJson(update.progress()) : "null";
}

absl::StatusOr<std::string> Api::Ask(
    const std::string& question,
    const std::multimap<std::string, std::string>& parameters) const {
  const auto member = [](std::string* out, const auto& it) {
    absl::StrAppend(out, JsonString(it.first), ":", JsonString(it.second));
  };
  const std::string request =
      absl::StrCat("{", absl::StrJoin(parameters, ",", member), "}");
  if (question == "sweeps") return AsJson(Call(&Sweeps::List, request));
  if (question == "report") return AsJson(Call(&Sweeps::Show, request));
  if (question == "series") return AsJson(Call(&Sweeps::Series, request));
  if (question == "fleet") return AsJson(Call(&Sweeps::Fleet, request));
  if (question == "progress") return Progress(request);
  if (question == "projects") return AsJson(Call(&History::Projects, request));
  if (question == "ranking") return AsJson(Call(&History::Rank, request));
  if (question == "timeline") return AsJson(Call(&History::Timeline, request));
  if (question == "schedules") {
    const auto list = Call(&pb::Schedules::Stub::List, request);
    // Only a fleet's coordinator has the service.
    return absl::IsUnimplemented(list.status())
               ? CompactJson(pb::ScheduleList())
               : AsJson(list);
  }
  return absl::NotFoundError("there is no such page");
}

absl::StatusOr<std::string> Api::Metrics() const {
  ASSIGN_OR_RETURN(const pb::FleetStatus fleet, Call(&Sweeps::Fleet, "{}"));
  ASSIGN_OR_RETURN(const pb::Activity activity, Call(&Sweeps::Counters, "{}"));
  return RenderMetrics(fleet, activity);
}

}  // namespace reprise
