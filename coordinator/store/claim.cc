#include "coordinator/store/claim.h"

#include "common/base/status.h"

namespace reprise {
namespace {

Path FileOf(const Path& data, const std::string& sweep) {
  return data / "running" / sweep;
}
Path CancelMark(const Path& file) { return file.string() + ".cancel"; }
Path ProgressFile(const Path& file) { return file.string() + ".progress"; }

}  // namespace

absl::StatusOr<std::optional<SweepClaim>> SweepClaim::Take(
    const Path& data, const std::string& sweep) {
  const Path file = FileOf(data, sweep);
  RETURN_IF_ERROR(MakePrivateFolder(file.parent_path()));
  ASSIGN_OR_RETURN(std::optional<Fd> lock, TryLock(file));
  if (!lock) return std::nullopt;
  return SweepClaim(file, *std::move(lock));
}

std::vector<std::string> SweepClaim::All(const Path& data) {
  return ListFolder(FileOf(data, ""));
}

absl::Status SweepClaim::AskToCancel(const Path& data,
                                     const std::string& sweep) {
  return ReplaceFile(CancelMark(FileOf(data, sweep)), "");
}

bool SweepClaim::AskedToCancel() const { return Exists(CancelMark(file_)); }

void SweepClaim::Publish(const pb::Progress& progress) const {
  // Renaming over a file makes ext4 write the new one out at once.
  unlink(ProgressFile(file_).c_str());
  ReplaceFile(ProgressFile(file_), progress.SerializeAsString()).IgnoreError();
}

pb::Progress SweepClaim::Published(const Path& data, const std::string& sweep) {
  pb::Progress progress;
  progress.ParseFromString(
      ReadFile(ProgressFile(FileOf(data, sweep))).value_or(""));
  return progress;
}

absl::Status SweepClaim::SaveEnvironment(const pb::Execution& execution) const {
  if (execution.environment().empty()) return absl::OkStatus();
  pb::Execution values;
  *values.mutable_environment() = execution.environment();
  RETURN_IF_ERROR(WriteAll(lock_.get(), values.SerializeAsString()));
  return fsync(lock_.get()) == 0 ? absl::OkStatus()
                                 : SystemError("write " + file_.string());
}

absl::Status SweepClaim::RestoreEnvironment(pb::Execution& execution) const {
  pb::Execution values;
  if (!values.ParseFromString(ReadFile(file_).value_or("")) ||
      values.environment_size() != execution.environment_size()) {
    return Problem("the sweep cannot go on",
                   "the values of its --env variables are gone",
                   "submit it again");
  }
  execution.mutable_environment()->Swap(values.mutable_environment());
  return absl::OkStatus();
}

void SweepClaim::Release() const {
  RemoveAll(file_).IgnoreError();
  RemoveAll(CancelMark(file_)).IgnoreError();
  RemoveAll(ProgressFile(file_)).IgnoreError();
}

}  // namespace reprise
