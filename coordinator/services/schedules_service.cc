#include "coordinator/nightly/timetable.h"
#include "coordinator/services/answer.h"
#include "coordinator/services/services.h"
#include "proto/schedule.grpc.pb.h"

namespace reprise {
namespace {

using Context = grpc::ServerContext;
using Name = pb::ScheduleName;
using Reply = pb::ScheduleList;

class SchedulesService : public pb::Schedules::Service {
 public:
  explicit SchedulesService(Hub& hub) : hub_(hub), store_(hub.data()) {}

  grpc::Status Add(Context* context, const pb::Schedule* schedule,
                   Reply* reply) override {
    return Answer(pb::Token::submit, *context, *schedule, *reply,
                  &Timetable::Add);
  }

  grpc::Status List(Context* context, const Name* name, Reply* reply) override {
    return Answer(pb::Token::view, *context, *name, *reply, &Timetable::List);
  }

  grpc::Status Run(Context* context, const Name* name, Reply* reply) override {
    return Answer(pb::Token::submit, *context, *name, *reply, &Timetable::Run);
  }

  grpc::Status Remove(Context* context, const Name* name,
                      Reply* reply) override {
    return Answer(pb::Token::submit, *context, *name, *reply,
                  &Timetable::Remove);
  }

 private:
  template <typename Request, typename Method>
  grpc::Status Answer(pb::Token::Role role, const Context& context,
                      const Request& request, Reply& reply, Method method) {
    return AnswerAs(role, hub_, context, reply, [&](const pb::Token& token) {
      return (Timetable(store_, token).*method)(request);
    });
  }

  Hub& hub_;
  ScheduleStore store_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSchedulesService(Hub& hub) {
  return std::make_unique<SchedulesService>(hub);
}

}  // namespace reprise
