#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "proto/report.pb.h"
#include "proto/spec.pb.h"

namespace reprise {

// One process's ownership of a running sweep. Its file also keeps the sweep's
// environment values, which so never enter the database or its backups.
class SweepClaim {
 public:
  // Nullopt while another process has it.
  static absl::StatusOr<std::optional<SweepClaim>> Take(
      const Path& data, const std::string& sweep);

  // The sweeps that have a claim, held or not.
  static std::vector<std::string> All(const Path& data);

  // Asks the process that has it to cancel the sweep.
  static absl::Status AskToCancel(const Path& data, const std::string& sweep);
  bool AskedToCancel() const;

  // Lets other processes follow the sweep. Until its owner has published any,
  // the progress is empty.
  void Publish(const pb::Progress& progress) const;
  static pb::Progress Published(const Path& data, const std::string& sweep);

  absl::Status SaveEnvironment(const pb::Execution& execution) const;
  // Fails if the values are gone, as after restoring a backup.
  absl::Status RestoreEnvironment(pb::Execution& execution) const;

  // Erases the file, once the sweep has ended.
  void Release() const;

 private:
  SweepClaim(Path file, Fd lock)
      : file_(std::move(file)), lock_(std::move(lock)) {}

  Path file_;
  Fd lock_;
};

}  // namespace reprise
