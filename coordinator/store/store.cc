#include "coordinator/store/store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/store/database.h"
#include "coordinator/store/history_tables.h"

namespace reprise {
namespace {

constexpr size_t kFailureTextBytes = 8'000;
constexpr size_t kReportTextBytes = 16 << 20;

bool Sync(const Path& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.valid() && fsync(file.get()) == 0;
}

}  // namespace

Store::Store(std::unique_ptr<Database> database)
    : database_(std::move(database)) {}
Store::~Store() = default;

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const Path& data) {
  ASSIGN_OR_RETURN(auto database, Database::Open(data));
  return std::unique_ptr<Store>(new Store(std::move(database)));
}

absl::StatusOr<SweepNumber> Store::AddSweep(const std::string& id,
                                            pb::SweepSpec spec,
                                            const pb::Summary& summary,
                                            int64_t created) {
  pb::Execution& execution = *spec.mutable_execution();
  for (pb::Variable& variable : *execution.mutable_environment())
    variable.clear_value();
  SweepNumber number = 0;
  RETURN_IF_ERROR(database_->Write([&] {
    database_->Execute("add_sweep", id, execution.project(),
                       execution.submitter(), spec.key(), created, summary);
    number = database_->LastRowNumber();
    database_->Execute("add_spec", number, spec);
  }));
  return number;
}

void Store::SetListing(SweepNumber sweep, pb::Listing listing) {
  unflushed_.emplace_back([this, sweep, listing = std::move(listing)] {
    database_->Execute("set_listing", sweep, listing);
  });
}

void Store::SetParticipant(SweepNumber sweep, uint32_t number, uint64_t agent,
                           pb::Participant record) {
  unflushed_.emplace_back(
      [this, sweep, number, agent, record = std::move(record)] {
        database_->Execute("set_participant", sweep, number, agent, record);
      });
}

void Store::AddRun(SweepNumber sweep, StoredRun run) {
  std::string text;
  if (run.run.has_output())
    text.swap(*run.run.mutable_output()->mutable_text());
  unflushed_.emplace_back(
      [this, sweep, it = std::move(run), text = std::move(text)] {
        database_->Execute("add_run", sweep, it.purpose, it.round, it.test,
                           it.run.arm(), it.agent, it.attempt, it.run.outcome(),
                           it.run.wall_seconds(), it.fork_hazard, it.run);
        if (text.empty()) return;
        database_->Execute("add_output", sweep, it.run.fingerprint(),
                           Database::Blob{text});
      });
}

void Store::SetCosts(std::string project,
                     std::vector<std::pair<std::string, double>> costs) {
  unflushed_.emplace_back(
      [this, project = std::move(project), costs = std::move(costs)] {
        for (const auto& [test, seconds] : costs)
          database_->Execute("set_cost", project, test, seconds);
      });
}

void Store::EndSweep(SweepNumber sweep, pb::Report report) {
  unflushed_.emplace_back([this, sweep, report = std::move(report)] {
    // Without a verdict the key is free again, so that a retry really runs.
    database_->Execute("end_sweep", sweep, report.summary(),
                       report.summary().state() == pb::Summary::finished);
    database_->Execute("set_report", sweep, report);
    AddToHistory(*database_, sweep);
  });
}

absl::Status Store::Flush() {
  if (unflushed_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(database_->Write([&] {
    for (const auto& write : unflushed_) write();
  }));
  unflushed_.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Store::Head>> Store::Find(const std::string& id) {
  std::optional<Head> head;
  RETURN_IF_ERROR(database_->Read([&] {
    if (auto row = database_->Query("sweep_by_id", id); row.Next()) {
      head = {row[0].getInt64(), row[1].getString(), row[2].getInt() != 0};
      row.Parse(3, head->summary);
    }
  }));
  return head;
}

absl::StatusOr<std::optional<std::string>> Store::FindByKey(
    const pb::SweepSpec& spec) {
  std::optional<std::string> id;
  RETURN_IF_ERROR(database_->Read([&] {
    auto row = database_->Query("sweep_by_key", spec.execution().submitter(),
                                spec.execution().project(), spec.key());
    if (row.Next()) id = row[0].getString();
  }));
  return id;
}

absl::StatusOr<std::vector<std::string>> Store::Running() {
  std::vector<std::string> ids;
  RETURN_IF_ERROR(database_->Read([&] {
    for (auto row = database_->Query("running_sweeps"); row.Next();)
      ids.push_back(row[0]);
  }));
  return ids;
}

absl::StatusOr<pb::SweepList> Store::List(
    uint32_t limit,
    const std::function<bool(const std::string&)>& shows_project) {
  pb::SweepList list;
  RETURN_IF_ERROR(database_->Read([&] {
    for (auto row = database_->Query("newest_sweeps");
         static_cast<uint32_t>(list.sweeps_size()) < limit && row.Next();) {
      if (!shows_project(row[1])) continue;
      pb::SweepList::Entry& entry = *list.add_sweeps();
      entry.set_id(row[0].getString());
      row.Parse(2, *entry.mutable_summary());
    }
  }));
  return list;
}

absl::StatusOr<Store::Record> Store::Load(SweepNumber sweep) {
  Record record;
  RETURN_IF_ERROR(database_->Read([&] {
    if (auto row = database_->Query("spec", sweep); row.Next())
      row.Parse(0, record.spec);
    if (auto row = database_->Query("listing", sweep); row.Next()) {
      row.Parse(0, record.listing.emplace());
    }
    for (auto row = database_->Query("participants", sweep); row.Next();) {
      row.Parse(1, record.participants
                       .emplace_back(row[0].getInt64(), pb::Participant())
                       .second);
    }
  }));
  return record;
}

absl::Status Store::ForEachRun(
    SweepNumber sweep, const std::function<void(const StoredRun&)>& visit) {
  return database_->Read([&] {
    StoredRun stored;
    for (auto row = database_->Query("runs", sweep); row.Next();) {
      stored.purpose = static_cast<pb::Purpose>(row[0].getInt());
      stored.round = row[1].getUInt();
      stored.test = row[2].getUInt();
      stored.agent = row[3].getUInt();
      stored.attempt = row[4].getUInt();
      stored.fork_hazard = row[5].getText();
      row.Parse(6, stored.run);
      visit(stored);
    }
  });
}

absl::StatusOr<pb::Report> Store::LoadReport(SweepNumber sweep) {
  pb::Report report;
  RETURN_IF_ERROR(database_->Read([&] {
    if (auto row = database_->Query("report", sweep); row.Next())
      row.Parse(0, report);
  }));
  return report;
}

absl::StatusOr<std::string> Store::Output(SweepNumber sweep,
                                          uint64_t fingerprint) {
  std::string text;
  RETURN_IF_ERROR(database_->Read([&] {
    if (auto row = database_->Query("output", sweep, fingerprint); row.Next())
      text = row[0].getString();
  }));
  return text;
}

absl::Status Store::AddFailureTexts(SweepNumber sweep, pb::Report& report) {
  size_t bytes = 0;
  const auto fill = [&](pb::Tally& tally) {
    for (pb::Failure& failure : *tally.mutable_failure_kinds()) {
      const uint64_t fingerprint =
          std::strtoull(failure.fingerprint().c_str(), nullptr, 16);
      auto row = database_->Query("output", sweep, fingerprint);
      if (bytes > kReportTextBytes || !row.Next()) continue;
      failure.set_text(
          ValidUtf8(Abridge(row[0].getString(), kFailureTextBytes)));
      bytes += failure.text().size();
    }
  };
  return database_->Read([&] {
    for (pb::Row& row : *report.mutable_tests()) {
      if (row.has_head()) fill(*row.mutable_head());
      if (row.has_base()) fill(*row.mutable_base());
    }
  });
}

absl::StatusOr<std::vector<float>> Store::Costs(
    const std::string& project, const std::vector<std::string>& tests) {
  std::vector<float> costs;
  RETURN_IF_ERROR(database_->Read([&] {
    for (const std::string& test : tests) {
      auto row = database_->Query("cost", project, test);
      costs.push_back(row.Next() ? static_cast<float>(row[0].getDouble()) : 0);
    }
  }));
  return costs;
}

absl::StatusOr<bool> Store::Prune(const Retention& retention, int64_t now) {
  std::optional<SweepNumber> doomed;
  RETURN_IF_ERROR(database_->Read([&] {
    auto oldest = database_->Query("oldest_with_runs");
    auto size = database_->Query("size");
    if (!oldest.Next() || !size.Next()) return;
    if (static_cast<double>(now - oldest[1].getInt64()) >
            retention.max_age_seconds ||
        static_cast<uint64_t>(size[0].getInt64()) > retention.max_bytes) {
      doomed = oldest[0].getInt64();
    }
  }));
  if (!doomed) return false;
  RETURN_IF_ERROR(database_->Write([&, sweep = *doomed] {
    if (database_->Execute("drop_some_outputs", sweep) +
            database_->Execute("drop_some_runs", sweep) ==
        0) {
      database_->Execute("mark_dropped", sweep);
    }
    database_->Execute("shrink");
  }));
  return true;
}

absl::Status Store::CopyTo(const Path& folder) {
  // SQLite does not sync the copy, and leaves a part of it after an error.
  const Path file = Database::FileIn(folder);
  const Path part = file.string() + ".part";
  RETURN_IF_ERROR(ReplaceFile(part, ""));
  const absl::Cleanup remove = [&part] { RemoveAll(part).IgnoreError(); };
  RETURN_IF_ERROR(
      database_->Read([&] { database_->Execute("backup", part.string()); }));
  if (Sync(part) && std::rename(part.c_str(), file.c_str()) == 0 &&
      Sync(folder)) {
    return absl::OkStatus();
  }
  return SystemError("write " + file.string());
}

}  // namespace reprise
