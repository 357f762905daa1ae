#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "coordinator/services/hub.h"

namespace reprise {

// The hub must outlive it.
std::unique_ptr<grpc::Service> MakeLoansService(Hub& hub);

}  // namespace reprise
