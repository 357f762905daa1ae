#include "cli/review/changed_files.h"

#include <fstream>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// Object ids in hex; empty where there is no regular file.
struct Versions {
  std::string base;
  std::string head;
};

absl::StatusOr<std::map<std::string, Versions>> ListChanges(
    const UserRepository& repository, const Oid& base,
    const std::optional<Oid>& head) {
  // Unlike `git diff`, these never refresh the index.
  std::vector<std::string> arguments = {head ? "diff-tree" : "diff-index",
                                        "-r",
                                        "-z",
                                        "--raw",
                                        "--no-abbrev",
                                        "--no-renames",
                                        "--ignore-submodules",
                                        Hex(base)};
  if (head) arguments.push_back(Hex(*head));
  arguments.emplace_back("--");
  ASSIGN_OR_RETURN(const std::vector<std::string> records,
                   repository.GitList(arguments));
  std::map<std::string, Versions> changes;
  for (size_t at = 0; at + 1 < records.size(); at += 2) {
    // ":MODE MODE ID ID STATUS", and then the path.
    const std::vector<std::string> fields = absl::StrSplit(records[at], ' ');
    Versions& versions = changes[records[at + 1]];
    if (absl::StartsWith(fields.at(0), ":100")) versions.base = fields.at(2);
    if (absl::StartsWith(fields.at(1), "100")) versions.head = fields.at(3);
  }
  return changes;
}

// Fills each string with the content of the blob whose id it holds.
absl::Status ReadBlobs(UserRepository repository,
                       const std::vector<std::string*>& blobs) {
  if (blobs.empty()) return absl::OkStatus();
  std::string ids;
  for (const std::string* id : blobs) absl::StrAppend(&ids, *id, "\n");
  std::optional<TempFolder> store;
  if (repository.partial()) {
    // Packing makes git fetch what is missing, all at once, and into `store`.
    ASSIGN_OR_RETURN(TempFolder made,
                     TempFolder::Make(SystemTempFolder(), "reprise-scan-"));
    const Path& folder = store.emplace(std::move(made)).path();
    RETURN_IF_ERROR(MakeGitFolder(folder, "bare = true"));
    repository.Divert(folder, folder / "index");
    RETURN_IF_ERROR(
        repository
            .Git({"pack-objects", "--quiet", "--window=0", folder / "fetched"},
                 ids)
            .status());
  }
  ASSIGN_OR_RETURN(
      const std::string output,
      repository.Git({"cat-file", "--batch=%(objectsize)", "--buffer"}, ids));
  absl::string_view rest = output;
  for (std::string* blob : blobs) {
    const size_t header = rest.find('\n');
    size_t size = 0;
    if (header == absl::string_view::npos ||
        !absl::SimpleAtoi(rest.substr(0, header), &size)) {
      return Problem("cannot read the git object " + *blob, "it is missing",
                     "check the repository with git fsck");
    }
    *blob = std::string(rest.substr(header + 1, size));
    rest.remove_prefix(std::min(rest.size(), header + size + 2));
  }
  return absl::OkStatus();
}

// Empty for what is no regular file, and for a binary one, which may be huge.
absl::StatusOr<std::string> ReadFromDisk(const Path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(fs::symlink_status(path, absent))) return "";
  std::string start(scan::kTellingBytes, '\0');
  start.resize(
      std::ifstream(path).read(start.data(), scan::kTellingBytes).gcount());
  if (scan::IsBinary(start)) return "";
  return ReadFile(path);
}

}  // namespace

absl::StatusOr<std::vector<scan::FileChange>> ReadChangedFiles(
    const UserRepository& repository, const Oid& base,
    const std::optional<Oid>& head, const std::vector<std::string>& untracked,
    const std::function<bool(const std::string&)>& wanted) {
  ASSIGN_OR_RETURN(auto changes, ListChanges(repository, base, head));
  // The id of a file that git has not hashed.
  const std::string on_disk(2 * kOidSize, '0');
  for (const std::string& path : untracked) changes[path].head = on_disk;
  std::vector<scan::FileChange> files;
  files.reserve(changes.size());  // `blobs` points into it.
  std::vector<std::string*> blobs;
  for (const auto& [path, versions] : changes) {
    if (versions.base == versions.head || !wanted(path)) continue;
    scan::FileChange& file =
        files.emplace_back(scan::FileChange{path, versions.base});
    if (!file.base.empty()) blobs.push_back(&file.base);
    if (versions.head != on_disk) {
      file.head = versions.head;
      if (!file.head.empty()) blobs.push_back(&file.head);
    } else {
      ASSIGN_OR_RETURN(file.head, ReadFromDisk(repository.root() / path));
    }
  }
  RETURN_IF_ERROR(ReadBlobs(repository, blobs));
  return files;
}

}  // namespace reprise
