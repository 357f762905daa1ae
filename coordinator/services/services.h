#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>

#include <memory>

#include "coordinator/services/hub.h"

// The services of proto/service.proto. The hub must outlive them.

namespace reprise {

std::unique_ptr<grpc::Service> MakeSweepsService(Hub& hub);
std::unique_ptr<grpc::Service> MakeAgentsService(Hub& hub);
std::unique_ptr<grpc::Service> MakeObjectsService(Hub& hub);

}  // namespace reprise
