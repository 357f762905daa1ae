#include "coordinator/store/database.h"

#include <fcntl.h>
#include <sys/file.h>

#include <chrono>
#include <optional>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/clock.h"
#include "common/base/embedded.h"
#include "common/base/status.h"
#include "coordinator/store/history_tables.h"

namespace reprise {

EmbeddedFiles SqlFiles();

namespace {

// schema_N.sql leads from version N - 1 to N. A released one never changes.
constexpr int kVersion = 2;
constexpr int kBusyMs = 30'000;
constexpr std::chrono::milliseconds kRetryPause(2);

absl::Status StoreError(const std::string& file, absl::string_view cause) {
  return Problem("cannot use the store " + file, cause,
                 "check that its disk has room and that it can be written",
                 absl::StatusCode::kInternal);
}

// SQLite's WAL index is shared memory, so two machines would corrupt a store on
// a network file system. Each user of it holds this lock, and the first names
// its machine.
absl::StatusOr<Fd> ClaimForThisMachine(const Path& store) {
  const Path file = store.string() + "-machine";
  const std::string boot =
      ReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  if (boot.empty()) return Fd();  // A root without /proc.
  Fd claim(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (claim.get() < 0) return SystemError("open " + file.string());
  if (flock(claim.get(), LOCK_EX | LOCK_NB) == 0)
    RETURN_IF_ERROR(WriteAll(claim.get(), boot));
  flock(claim.get(), LOCK_SH);
  if (ReadFile(file).value_or("") == boot) return claim;
  return Problem("cannot use the store " + store.string(),
                 "a reprise on another machine has it open",
                 "run this there, or name a folder on a local disk with "
                 "REPRISE_HOME or --data",
                 absl::StatusCode::kFailedPrecondition);
}

}  // namespace

Database::Database(const Path& file, Fd claim)
    : claim_(std::move(claim)),
      connection_(file.string(), SQLite::OPEN_READWRITE, kBusyMs) {
  for (const auto& [name, text] : SqlFiles()) {
    if (absl::StartsWith(name, "schema_")) continue;
    for (const absl::string_view section :
         absl::StrSplit(text, "-- name: ", absl::SkipEmpty())) {
      queries_.insert(std::pair<std::string, std::string>(
          absl::StrSplit(section, absl::MaxSplits('\n', 1))));
    }
  }
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const Path& data) {
  RETURN_IF_ERROR(MakePrivateFolder(data));
  // One process at a time, since SQLite does not wait when it changes journals.
  const Fd folder(open(data.c_str(), O_RDONLY | O_CLOEXEC));
  flock(folder.get(), LOCK_EX);
  const Path file = FileIn(data);
  if (!Exists(file)) RETURN_IF_ERROR(ReplaceFile(file, ""));
  ASSIGN_OR_RETURN(Fd claim, ClaimForThisMachine(file));
  try {
    std::unique_ptr<Database> database(new Database(file, std::move(claim)));
    RETURN_IF_ERROR(database->Migrate());
    return database;
  } catch (const std::exception& error) {
    return StoreError(file, error.what());
  }
}

absl::Status Database::Migrate() {
  const int version = connection_.execAndGet(queries_.at("version")).getInt();
  if (version > kVersion) {
    return Problem(
        "cannot use the store " + connection_.getFilename(),
        absl::StrCat("a newer reprise wrote it: its format is ", version,
                     ", and this one knows up to ", kVersion),
        "upgrade reprise, or use another folder",
        absl::StatusCode::kFailedPrecondition);
  }
  // It writes, so on every opening it would wait for other writers.
  if (version == 0) connection_.exec(queries_.at("configure_new"));
  connection_.exec(queries_.at("configure"));
  if (version == kVersion) return absl::OkStatus();
  return Write([&] {
    for (int next = version + 1; next <= kVersion; ++next) {
      connection_.exec(
          std::string(SqlFiles().at(absl::StrCat("schema_", next, ".sql"))));
    }
    if (version == 1) FillHistory(*this);
    connection_.exec(absl::StrCat("PRAGMA user_version = ", kVersion));
  });
}

SQLite::Statement& Database::Prepared(const std::string& name) {
  auto found = prepared_.find(name);
  if (found == prepared_.end()) {
    found = prepared_.try_emplace(name, connection_, queries_.at(name)).first;
  }
  return found->second;
}

absl::Status Database::Read(const std::function<void()>& queries) {
  try {
    queries();
    return absl::OkStatus();
  } catch (const std::exception& error) {
    return StoreError(connection_.getFilename(), error.what());
  }
}

absl::Status Database::ReadTogether(const std::function<void()>& queries) {
  return Transact("begin_reading", queries);
}

absl::Status Database::Write(const std::function<void()>& queries) {
  // Before 3.51.3, SQLite can corrupt a file if one connection commits while
  // another checkpoints, which it does after it has let go of its own lock.
  const Path file = connection_.getFilename() + "-writer";
  const Instant end = Clock::now() + std::chrono::milliseconds(kBusyMs);
  while (Clock::now() < end) {
    const absl::StatusOr<std::optional<Fd>> lock = TryLock(file);
    if (!lock.ok())
      return StoreError(connection_.getFilename(), lock.status().message());
    if (lock->has_value()) return Transact("begin", queries);
    std::this_thread::sleep_for(kRetryPause);
  }
  return Problem("cannot use the store " + connection_.getFilename(),
                 "another process has been writing to it for 30 s",
                 "end any reprise that is suspended, and try again",
                 absl::StatusCode::kInternal);
}

absl::Status Database::Transact(const std::string& begin,
                                const std::function<void()>& queries) {
  absl::Status status = Read([&] {
    Execute(begin);
    queries();
    Execute("commit");
  });
  if (!status.ok()) connection_.tryExec(queries_.at("rollback"));
  return status;
}

bool Database::Rows::TryParse(int column,
                              google::protobuf::MessageLite& message) const {
  const SQLite::Column value = statement_.getColumn(column);
  return message.ParseFromArray(value.getBlob(), value.getBytes());
}

void Database::Rows::Parse(int column,
                           google::protobuf::MessageLite& message) const {
  if (!TryParse(column, message)) {
    throw SQLite::Exception(
        absl::StrCat("a stored ", message.GetTypeName(), " is corrupt"));
  }
}

}  // namespace reprise
