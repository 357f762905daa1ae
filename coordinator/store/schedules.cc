#include "coordinator/store/schedules.h"

#include "common/base/status.h"
#include "coordinator/store/database.h"

namespace reprise {
namespace {

constexpr size_t kMaxSchedules = 200;
constexpr int64_t kKeptNights = 1'000;

std::vector<pb::StoredSchedule> AllIn(Database& database) {
  std::vector<pb::StoredSchedule> all;
  for (auto row = database.Query("schedules"); row.Next();)
    row.Parse(0, all.emplace_back());
  return all;
}

absl::StatusOr<pb::StoredSchedule> Current(Database& database,
                                           const pb::StoredSchedule& record) {
  pb::StoredSchedule current;
  if (auto row = database.Query("schedule", record.schedule().name());
      row.Next())
    row.Parse(0, current);
  if (current.id() != record.id()) return NoSchedule(record.schedule().name());
  return current;
}

}  // namespace

absl::Status NoSchedule(const std::string& name) {
  return Problem("there is no schedule called " + name, "",
                 "see the names with `reprise schedule list`",
                 absl::StatusCode::kNotFound);
}

ScheduleStore::ScheduleStore(Path data) : data_(std::move(data)) {}
ScheduleStore::~ScheduleStore() = default;

absl::Status ScheduleStore::Use(bool writes, const Queries& queries) {
  const std::lock_guard lock(mutex_);
  if (!database_) {
    ASSIGN_OR_RETURN(database_, Database::Open(data_));
  }
  absl::Status status;
  const auto run = [&] { status = queries(*database_); };
  RETURN_IF_ERROR(writes ? database_->Write(run) : database_->Read(run));
  return status;
}

absl::StatusOr<std::vector<pb::StoredSchedule>> ScheduleStore::All() {
  std::vector<pb::StoredSchedule> all;
  RETURN_IF_ERROR(Use(/*writes=*/false, [&](Database& database) {
    all = AllIn(database);
    return absl::OkStatus();
  }));
  return all;
}

absl::Status ScheduleStore::Add(const pb::StoredSchedule& record) {
  const std::string& name = record.schedule().name();
  return Use(/*writes=*/true, [&](Database& database) {
    if (database.Query("schedule", name).Next()) {
      return Problem("there is a schedule called " + name + " already", "",
                     "choose another name, or remove that one first");
    }
    if (AllIn(database).size() >= kMaxSchedules) {
      return Problem("cannot add the schedule " + name,
                     "the limit is 200 schedules", "remove another first");
    }
    database.Execute("set_schedule", name, record);
    return absl::OkStatus();
  });
}

absl::Status ScheduleStore::Remove(const pb::StoredSchedule& record) {
  const std::string& name = record.schedule().name();
  return Use(/*writes=*/true, [&](Database& database) {
    RETURN_IF_ERROR(Current(database, record).status());
    database.Execute("drop_schedule", name);
    database.Execute("drop_memory", name);
    database.Execute("drop_nights", name, UINT32_MAX);
    return absl::OkStatus();
  });
}

absl::Status ScheduleStore::Update(
    pb::StoredSchedule& record,
    const std::function<void(pb::StoredSchedule&)>& edit,
    const pb::Night* night, const pb::ScheduleMemory* memory) {
  const std::string name = record.schedule().name();
  pb::StoredSchedule edited;
  RETURN_IF_ERROR(Use(/*writes=*/true, [&](Database& database) {
    ASSIGN_OR_RETURN(edited, Current(database, record));
    edit(edited);
    database.Execute("set_schedule", name, edited);
    if (memory != nullptr) database.Execute("set_memory", name, *memory);
    if (night != nullptr) {
      database.Execute("set_night", name, night->number(), *night);
      database.Execute("drop_nights", name, night->number() - kKeptNights);
    }
    return absl::OkStatus();
  }));
  record = std::move(edited);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<pb::Night>> ScheduleStore::Nights(
    const std::string& name, uint32_t newest, int limit) {
  std::vector<pb::Night> nights;
  RETURN_IF_ERROR(Use(/*writes=*/false, [&](Database& database) {
    for (auto row = database.Query("nights", name, newest, limit); row.Next();)
      row.Parse(0, nights.emplace_back());
    return absl::OkStatus();
  }));
  return nights;
}

absl::StatusOr<pb::ScheduleMemory> ScheduleStore::Memory(
    const std::string& name) {
  pb::ScheduleMemory memory;
  RETURN_IF_ERROR(Use(/*writes=*/false, [&](Database& database) {
    if (auto row = database.Query("memory", name); row.Next())
      row.Parse(0, memory);
    return absl::OkStatus();
  }));
  return memory;
}

}  // namespace reprise
