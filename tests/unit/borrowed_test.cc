#include <gtest/gtest.h>

#include "cli/fleet/host_shell.h"
#include "coordinator/coordinator.h"
#include "proto/service.grpc.pb.h"

namespace reprise {
namespace {

// The codes of listing sweeps, submitting one, and uploading source.
std::vector<grpc::StatusCode> TryRequests(const Connection& connection) {
  pb::Sweeps::Stub sweeps(connection.channel());
  pb::Objects::Stub objects(connection.channel());
  pb::SweepList list;
  pb::SweepId id;
  const auto context = connection.NewContext();
  const auto upload = objects.Upload(context.get());
  upload->WritesDone();
  return {sweeps.List(connection.NewContext().get(), {}, &list).error_code(),
          sweeps.Submit(connection.NewContext().get(), {}, &id).error_code(),
          upload->Finish().error_code()};
}

TEST(BorrowedHostTest, HasOnlyTheRightsOfAnAgent) {
  const auto data = TempFolder::Make(SystemTempFolder(), "borrowed-");
  ASSERT_TRUE(data.ok());
  const auto coordinator = Coordinator::Start({.data = data->path()});
  const auto sockets = MakeSocketPair();
  ASSERT_TRUE(coordinator.ok() && sockets.ok());
  (*coordinator)->Admit(sockets->first);

  EXPECT_EQ(TryRequests(Connection::Over(sockets->second)),
            std::vector(3, grpc::StatusCode::PERMISSION_DENIED));
  for (const grpc::StatusCode code : TryRequests((*coordinator)->Connect()))
    EXPECT_NE(code, grpc::StatusCode::PERMISSION_DENIED);
}

}  // namespace
}  // namespace reprise
