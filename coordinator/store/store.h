#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "proto/report.pb.h"
#include "proto/spec.pb.h"

namespace reprise {

class Database;

// A sweep's row in the store.
using SweepNumber = int64_t;

struct StoredRun {
  pb::Purpose purpose = pb::MEASURE;
  uint32_t round = 0;
  uint32_t test = 0;
  uint32_t agent = 0;
  uint32_t attempt = 0;
  std::string fork_hazard;
  pb::Run run;
};

struct Retention {
  double max_age_seconds = 90 * 24 * 3600;
  uint64_t max_bytes = uint64_t{10} << 30;
};

// Sweeps and their runs, on disk. Use it from one thread; several processes may
// share its folder.
class Store {
 public:
  static absl::StatusOr<std::unique_ptr<Store>> Open(const Path& data);
  ~Store();

  // On disk when it returns. Environment values are left out.
  absl::StatusOr<SweepNumber> AddSweep(const std::string& id,
                                       pb::SweepSpec spec,
                                       const pb::Summary& summary,
                                       int64_t created);

  // These are kept back until Flush.
  void SetListing(SweepNumber sweep, pb::Listing listing);
  void SetParticipant(SweepNumber sweep, uint32_t number, uint64_t agent,
                      pb::Participant record);
  void AddRun(SweepNumber sweep, StoredRun run);
  void SetCosts(std::string project,
                std::vector<std::pair<std::string, double>> costs);
  void EndSweep(SweepNumber sweep, pb::Report report);

  bool HasUnflushed() const { return !unflushed_.empty(); }
  // After an error nothing is lost, and it can be called again.
  absl::Status Flush();

  struct Head {
    SweepNumber number = 0;
    std::string submitter;
    bool running = false;
    pb::Summary summary;
  };
  absl::StatusOr<std::optional<Head>> Find(const std::string& id);
  absl::StatusOr<std::optional<std::string>> FindByKey(
      const pb::SweepSpec& spec);
  absl::StatusOr<std::vector<std::string>> Running();
  absl::StatusOr<pb::SweepList> List(
      uint32_t limit,
      const std::function<bool(const std::string&)>& shows_project);

  struct Record {
    pb::SweepSpec spec;
    std::optional<pb::Listing> listing;
    std::vector<std::pair<uint64_t, pb::Participant>> participants;
  };
  absl::StatusOr<Record> Load(SweepNumber sweep);
  absl::Status ForEachRun(SweepNumber sweep,
                          const std::function<void(const StoredRun&)>& visit);
  absl::StatusOr<pb::Report> LoadReport(SweepNumber sweep);

  // Empty if none was kept under this fingerprint.
  absl::StatusOr<std::string> Output(SweepNumber sweep, uint64_t fingerprint);
  // Gives each failure in `report` its text.
  absl::Status AddFailureTexts(SweepNumber sweep, pb::Report& report);

  // Seconds for each name; zero where none is known.
  absl::StatusOr<std::vector<float>> Costs(
      const std::string& project, const std::vector<std::string>& tests);

  // Removes some runs and outputs of the oldest sweep that is past the limits.
  // Its report stays. True if there may be more to do.
  absl::StatusOr<bool> Prune(const Retention& retention, int64_t now);

  // A consistent copy, while others may write.
  absl::Status CopyTo(const Path& folder);

 private:
  explicit Store(std::unique_ptr<Database> database);

  std::unique_ptr<Database> database_;
  std::vector<std::function<void()>> unflushed_;
};

}  // namespace reprise
