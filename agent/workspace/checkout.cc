#include "agent/workspace/checkout.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/status.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// The derived times lie between 2001 and 2020, before any build output.
constexpr time_t kEarliest = 1'000'000'000;
constexpr time_t kTimes = 600'000'000;
// Counted for each entry, so that a tree of countless empty ones is too large.
constexpr uint64_t kEntryBytes = 512;
constexpr int kMaxDepth = 500;

absl::Status MakeFolder(const Path& path) {
  if (mkdir(path.c_str(), 0755) == 0) return absl::OkStatus();
  return SystemError("make " + path.string());
}

}  // namespace

absl::Status Checkout::Write(const TreeEntry& entry, const Path& path) {
  if (entry.mode != TreeEntry::kTree && entry.mode != TreeEntry::kSubmodule) {
    return WriteFile(entry, path);
  }
  RETURN_IF_ERROR(MakeFolder(path));
  return entry.mode == TreeEntry::kTree ? Switch("", entry.oid, path)
                                        : absl::OkStatus();
}

absl::Status Checkout::WriteFile(const TreeEntry& entry, const Path& path) {
  return store_.Read(entry.oid, [&](absl::string_view content) {
    bytes_ += content.size();
    if (entry.mode == TreeEntry::kLink) {
      if (symlink(std::string(content).c_str(), path.c_str()) == 0)
        return absl::OkStatus();
      return SystemError("make " + path.string());
    }
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       entry.mode == TreeEntry::kExecutable ? 0755 : 0644));
    const timespec time{kEarliest +
                        static_cast<time_t>(DigestPrefix(entry.oid) % kTimes)};
    const timespec times[] = {time, time};
    if (file.valid() && WriteAll(file.get(), content).ok() &&
        futimens(file.get(), times) == 0) {
      return absl::OkStatus();
    }
    return SystemError("write " + path.string());
  });
}

absl::Status Checkout::Switch(const Oid& from, const Oid& to,
                              const Path& folder, int depth) {
  if (from == to) return absl::OkStatus();
  if (depth > kMaxDepth)
    return absl::InvalidArgumentError("the tree is nested too deeply");
  absl::flat_hash_map<std::string, TreeEntry> old;
  if (!from.empty()) {
    ASSIGN_OR_RETURN(const auto entries, store_.ReadTree(from));
    for (const TreeEntry& entry : entries) old[entry.name] = entry;
  }
  ASSIGN_OR_RETURN(const auto entries, store_.ReadTree(to));
  for (const TreeEntry& entry : entries) {
    bytes_ += kEntryBytes;
    if (bytes_ > kMaxTreeBytes + kMaxTreeBytes / 4) return TreeTooLarge();
    const auto before = old.extract(entry.name);
    if (before && before.mapped() == entry) continue;
    const Path path = folder / entry.name;
    const bool is_tree = entry.mode == TreeEntry::kTree;
    const bool stays_tree =
        is_tree && before && before.mapped().mode == TreeEntry::kTree;
    if (!stays_tree) {
      if (!from.empty()) RETURN_IF_ERROR(RemoveAll(path));
      RETURN_IF_ERROR(is_tree ? MakeFolder(path) : Write(entry, path));
    }
    if (is_tree) {
      RETURN_IF_ERROR(Switch(stays_tree ? before.mapped().oid : "", entry.oid,
                             path, depth + 1));
    }
  }
  for (const auto& [name, entry] : old)
    RETURN_IF_ERROR(RemoveAll(folder / name));
  return absl::OkStatus();
}

absl::Status WriteGitFolder(const ObjectStore& store, const pb::Source& source,
                            const Path& folder) {
  if (source.commit().empty()) return absl::OkStatus();
  RETURN_IF_ERROR(
      MakeGitFolder(folder, absl::StrCat("bare = false\nabbrev = ",
                                         std::max(4U, source.abbreviation()))));
  std::string refs;
  for (const pb::Source::Ref& ref : source.refs()) {
    absl::StrAppend(&refs, absl::BytesToHexString(ref.object()), " ",
                    ref.name(), "\n");
  }
  RETURN_IF_ERROR(ReplaceFile(folder / "packed-refs", refs));
  RETURN_IF_ERROR(ReplaceFile(folder / "HEAD",
                              absl::BytesToHexString(source.commit()) + "\n"));
  RETURN_IF_ERROR(ReplaceFile(folder / "objects/info/alternates",
                              (store.folder() / "objects").string() + "\n"));
  return store.WriteIndex(
      source.index_tree(),
      {source.converted().begin(), source.converted().end()}, folder / "index");
}

absl::Status CopyAll(const Path& from, const Path& to) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(from, error);
  if (fs::is_directory(status)) {
    if (!Exists(to)) RETURN_IF_ERROR(MakeFolder(to));
    for (const std::string& name : ListFolder(from)) {
      if (name != "__pycache__")
        RETURN_IF_ERROR(CopyAll(from / name, to / name));
    }
  } else if (fs::is_symlink(status)) {
    fs::copy_symlink(from, to, error);
  } else if (fs::is_regular_file(status) && fs::copy_file(from, to, error)) {
    fs::last_write_time(to, fs::last_write_time(from, error), error);
  }
  if (!error || !fs::exists(status)) return absl::OkStatus();
  errno = error.value();
  return SystemError("write " + to.string());
}

}  // namespace reprise
