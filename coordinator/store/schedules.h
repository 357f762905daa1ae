#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "proto/schedule.pb.h"

namespace reprise {

class Database;

// A coordinator's schedules and their nights. Any thread may use it, and it
// sees at once what other processes change.
class ScheduleStore {
 public:
  explicit ScheduleStore(Path data);
  ~ScheduleStore();

  // By name.
  absl::StatusOr<std::vector<pb::StoredSchedule>> All();
  absl::Status Add(const pb::StoredSchedule& record);

  // These give kNotFound if the schedule that `record` was has been removed.
  absl::Status Remove(const pb::StoredSchedule& record);
  // Applies `edit` to what is stored now, and leaves the result in `record`.
  // `night` and `memory`, where given, are saved in the same transaction.
  absl::Status Update(pb::StoredSchedule& record,
                      const std::function<void(pb::StoredSchedule&)>& edit,
                      const pb::Night* night = nullptr,
                      const pb::ScheduleMemory* memory = nullptr);

  // From the night `newest` back.
  absl::StatusOr<std::vector<pb::Night>> Nights(const std::string& name,
                                                uint32_t newest, int limit);
  absl::StatusOr<pb::ScheduleMemory> Memory(const std::string& name);

 private:
  using Queries = std::function<absl::Status(Database&)>;
  // `queries` must write nothing before it gives an error.
  absl::Status Use(bool writes, const Queries& queries);

  Path data_;
  std::mutex mutex_;
  std::unique_ptr<Database> database_;
};

absl::Status NoSchedule(const std::string& name);

}  // namespace reprise
