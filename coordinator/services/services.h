#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>

#include <memory>
#include <vector>

#include "coordinator/services/hub.h"

// The services that proto/ defines. The hub must outlive them.

namespace reprise {

// All that a coordinator serves. An embedded one keeps no schedules.
std::vector<std::unique_ptr<grpc::Service>> MakeServices(Hub& hub,
                                                         bool embedded);

std::unique_ptr<grpc::Service> MakeSweepsService(Hub& hub);
std::unique_ptr<grpc::Service> MakeAgentsService(Hub& hub);
std::unique_ptr<grpc::Service> MakeObjectsService(Hub& hub);
std::unique_ptr<grpc::Service> MakeHistoryService(Hub& hub);
std::unique_ptr<grpc::Service> MakeSchedulesService(Hub& hub);

}  // namespace reprise
