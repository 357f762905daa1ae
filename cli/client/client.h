#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/cache.h"
#include "common/git/transfer.h"
#include "common/report/progress.h"
#include "common/rpc/connection.h"
#include "common/rpc/join.h"
#include "proto/service.pb.h"

namespace reprise {

// A command's way to a coordinator: a fleet's, or one in this process.
class Client {
 public:
  static Client OfFleet(const Join& join);

  struct Local {
    // Zero: no agent, for a command that only reads.
    uint32_t slots = 0;
    uint64_t cache_bytes = kDefaultCacheBytes;
    // Hosts whose agents do the work, in place of this machine.
    std::vector<std::string> ssh;
    // On each of those. Zero: its CPUs.
    uint32_t ssh_slots = 0;
  };
  static absl::StatusOr<Client> Embedded(const Local& local);

  // The fleet's, unless there is none or `local` says so.
  static absl::StatusOr<Client> ForReading(bool local);

  Client(Client&&) noexcept;
  // Leaves no process of an embedded agent behind.
  ~Client();

  // Sends the objects that the coordinator lacks, or only measures them.
  absl::StatusOr<TransferSize> Upload(const ObjectStore& store,
                                      const pb::Execution& execution,
                                      bool measure_only = false);
  // Uploads and submits, and gives the sweep's id.
  absl::StatusOr<std::string> Submit(const ObjectStore& store,
                                     pb::SweepSpec spec);

  // Shows progress until the report comes, reconnecting as need be. After an
  // interrupt it gives the report as it stands, having cancelled the sweep if
  // it is `owned`.
  absl::StatusOr<pb::Report> Watch(const std::string& id, bool owned);

  absl::StatusOr<pb::Report> Show(const std::string& id);
  absl::StatusOr<pb::SweepList> List(uint32_t limit);
  absl::Status Cancel(const std::string& id);
  absl::StatusOr<pb::FleetStatus> Fleet();
  absl::StatusOr<pb::Recollection> Recall(const pb::RunName& name);
  // Fetches the objects of a stored sweep.
  absl::Status Download(const std::string& id, ObjectStore& store);

  // For the other services.
  const Connection& connection() const;

 private:
  struct Parts;
  explicit Client(std::unique_ptr<Parts> parts);
  absl::StatusOr<pb::Report> Follow(const std::string& id,
                                    ProgressLine& progress);

  std::unique_ptr<Parts> parts_;
};

}  // namespace reprise
