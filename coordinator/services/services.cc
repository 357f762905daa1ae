#include "coordinator/services/services.h"

namespace reprise {

std::vector<std::unique_ptr<grpc::Service>> MakeServices(Hub& hub,
                                                         bool embedded) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  for (const auto make : {MakeSweepsService, MakeAgentsService,
                          MakeObjectsService, MakeHistoryService})
    services.push_back(make(hub));
  if (!embedded) services.push_back(MakeSchedulesService(hub));
  return services;
}

}  // namespace reprise
