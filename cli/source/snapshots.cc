#include "cli/source/snapshots.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/source/history.h"
#include "common/base/limits.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/transfer.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

constexpr absl::string_view kZero("\0", 1);

absl::StatusOr<Oid> WriteTree(const UserRepository& git) {
  // Without --missing-ok, a partial clone would fetch each blob by itself.
  ASSIGN_OR_RETURN(const std::string hex,
                   git.Git({"write-tree", "--missing-ok"}));
  return absl::HexStringToBytes(hex);
}

absl::Status CheckSize(const UserRepository& git,
                       const std::vector<std::string>& paths) {
  uint64_t bytes = 0;
  for (const std::string& path : paths) {
    std::error_code error;
    const uintmax_t size = fs::is_symlink(git.root() / path, error)
                               ? 0
                               : fs::file_size(git.root() / path, error);
    bytes += error ? 0 : size;
  }
  return bytes > kMaxTreeBytes ? TreeTooLarge() : absl::OkStatus();
}

// Makes the index hold these files as they are, or with `gone` lack them.
absl::Status Stage(const UserRepository& git,
                   const std::vector<std::string>& paths, bool gone = false) {
  if (paths.empty()) return absl::OkStatus();
  if (!gone) RETURN_IF_ERROR(CheckSize(git, paths));
  return git
      .Git({"update-index", "--add", gone ? "--force-remove" : "--remove",
            "--replace", "-z", "--stdin"},
           absl::StrCat(absl::StrJoin(paths, kZero), kZero))
      .status();
}

// `git add` would pass over edits outside a sparse checkout's cone, and read a
// file of any size.
absl::Status StageEdits(const UserRepository& git) {
  ASSIGN_OR_RETURN(const std::vector<std::string> fields,
                   git.GitList({"diff-files", "-z", "--name-status",
                                "--ignore-submodules=dirty"}));
  std::vector<std::string> gone;
  std::vector<std::string> edited;
  for (size_t at = 0; at + 1 < fields.size(); at += 2)
    (fields[at] == "D" ? gone : edited).push_back(fields[at + 1]);
  RETURN_IF_ERROR(Stage(git, gone, /*gone=*/true));
  return Stage(git, edited);
}

// Where git keeps a submodule's repository, or else nothing.
Path KeptRepository(const UserRepository& git, const TreeFiles& files,
                    const std::string& path) {
  const auto entries =
      git.GitList({"config", "-z", "--file=-", "--no-includes", "--list"},
                  files.Has(".gitmodules") ? files.Read(".gitmodules") : "");
  std::vector<std::string> names;
  for (const std::string& entry :
       entries.value_or(std::vector<std::string>())) {
    absl::string_view name = entry;
    if (absl::ConsumePrefix(&name, "submodule.") &&
        absl::ConsumeSuffix(&name, ".path\n" + path) &&
        !absl::StrContains(name, ".."))
      names.emplace_back(name);
  }
  names.push_back(path);
  for (const std::string& name : names) {
    Path kept = git.git_folder() / ("modules/" + name);
    if (Exists(kept / "HEAD")) return kept;
  }
  return {};
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListUntracked(
    const UserRepository& git) {
  ASSIGN_OR_RETURN(
      std::vector<std::string> paths,
      git.GitList({"ls-files", "-z", "--others", "--exclude-standard",
                   "--exclude=__pycache__"}));
  std::vector<std::string> environments;
  for (const std::string& path : paths) {
    if (absl::EndsWith(path, "/pyvenv.cfg"))
      environments.emplace_back(FolderOf(path));
  }
  std::erase_if(paths, [&](const std::string& path) {
    return std::ranges::any_of(
        environments, [&](const auto& it) { return IsWithin(path, it); });
  });
  return paths;
}

absl::StatusOr<Snapshots> Snapshots::Make(const Path& home, bool remote) {
  // As a cache entry, it is trimmed in time if this process is killed.
  RETURN_IF_ERROR(MakePrivateFolder(home / "cache"));
  ASSIGN_OR_RETURN(TempFolder folder,
                   TempFolder::Make(home / "cache", "snapshot-"));
  Snapshots snapshots(std::move(folder), remote);
  RETURN_IF_ERROR(snapshots.Reopen());
  return snapshots;
}

Snapshots::~Snapshots() {
  if (store_) RemoveAll(folder_.path().string() + ".lock").IgnoreError();
}

absl::Status Snapshots::Reopen() {
  ASSIGN_OR_RETURN(ObjectStore store, ObjectStore::Open(folder_.path()));
  if (store_) {
    *store_ = std::move(store);
  } else {
    store_ = std::make_unique<ObjectStore>(std::move(store));
  }
  return absl::OkStatus();
}

absl::StatusOr<UserRepository> Snapshots::Borrow(UserRepository repository) {
  if (borrowed_.insert(repository.objects()).second) {
    // libgit2 follows no relative path in a store that is itself borrowed.
    if (Exists(repository.objects() / "info/alternates")) {
      ASSIGN_OR_RETURN(const std::string counts,
                       repository.Git({"-c", "core.quotePath=false",
                                       "count-objects", "-v"}));
      for (absl::string_view line : absl::StrSplit(counts, '\n')) {
        if (absl::ConsumePrefix(&line, "alternate: "))
          borrowed_.emplace(std::string(line));
      }
    }
    std::string list;
    for (const Path& objects : borrowed_)
      absl::StrAppend(&list, objects.string(), "\n");
    RETURN_IF_ERROR(
        ReplaceFile(folder_.path() / "objects/info/alternates", list));
    RETURN_IF_ERROR(Reopen());
  }
  repository.Divert(folder_.path(),
                    folder_.path() / absl::StrCat("index-", ++indexes_));
  return repository;
}

// Packing makes git fetch what is missing, all at once, and into our store.
absl::Status Snapshots::FetchMissing(const UserRepository& git,
                                     const Oid& commit) {
  for (std::string before;;) {
    ASSIGN_OR_RETURN(const std::string list,
                     git.Git({"rev-list", "--objects", "--no-walk",
                              "--missing=print", Hex(commit)}));
    std::string missing;
    for (absl::string_view line : absl::StrSplit(list, '\n')) {
      if (absl::ConsumePrefix(&line, "?"))
        absl::StrAppend(&missing, line, "\n");
    }
    if (missing.empty() || std::exchange(before, missing) == missing)
      return Reopen();
    RETURN_IF_ERROR(git.Git({"pack-objects", "--quiet", "--window=0",
                             folder_.path() / "fetched"},
                            missing)
                        .status());
  }
}

// People hide their own settings from git this way, so such edits stay out.
absl::Status Snapshots::NoteHiddenEdits(const UserRepository& git) {
  ASSIGN_OR_RETURN(const std::vector<std::string> entries,
                   git.GitList({"ls-files", "-v", "-z"}));
  for (const std::string& entry : entries) {
    if (absl::StrContains("hsS", entry.front()) &&
        Exists(git.root() / entry.substr(2))) {
      notes_.insert(
          absl::StrCat("Head lacks any edits to files that git is told to take "
                       "as unchanged, such as ",
                       ValidUtf8(entry.substr(2)), "."));
      break;
    }
  }
  return absl::OkStatus();
}

absl::Status Snapshots::AddWorkTree(const UserRepository& git,
                                    pb::Source& source) {
  // Git compares the files' times with the index's own, so the copy keeps that.
  const Path copy = folder_.path() / absl::StrCat("index-", indexes_);
  std::error_code error;
  if (Exists(git.index())) {
    const fs::file_time_type time = fs::last_write_time(git.index(), error);
    if (fs::copy_file(git.index(), copy, error))
      fs::last_write_time(copy, time, error);
  }
  if (error)
    return absl::InternalError("cannot copy git's index: " + error.message());
  RETURN_IF_ERROR(StageEdits(git));
  RETURN_IF_ERROR(NoteHiddenEdits(git));
  ASSIGN_OR_RETURN(*source.mutable_index_tree(), WriteTree(git));
  source.set_tree(source.index_tree());
  ASSIGN_OR_RETURN(std::vector<std::string> untracked, ListUntracked(git));
  std::erase_if(untracked, [&](const std::string& path) {
    if (!absl::EndsWith(path, "/")) return false;
    notes_.insert(
        ValidUtf8(path) +
        " is a repository of its own and no submodule, so head lacks it.");
    return true;
  });
  if (untracked.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Stage(git, untracked));
  ASSIGN_OR_RETURN(*source.mutable_tree(), WriteTree(git));
  return absl::OkStatus();
}

absl::StatusOr<TreeEntry> Snapshots::StoreFile(const Path& file,
                                               const std::string& name) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(file, error);
  TreeEntry entry{name, TreeEntry::kLink};
  std::string content = fs::read_symlink(file, error);
  if (!fs::is_symlink(status)) {
    const bool runs =
        (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    entry.mode = runs ? TreeEntry::kExecutable : TreeEntry::kFile;
    if (fs::file_size(file, error) > kMaxTreeBytes && !error)
      return TreeTooLarge();
    ASSIGN_OR_RETURN(content, ReadFile(file));
  }
  ASSIGN_OR_RETURN(entry.oid, store_->Write(ObjectStore::Kind::kBlob, content));
  return entry;
}

absl::Status Snapshots::AddSubmodules(const UserRepository& repository,
                                      const TreeFiles& files, bool work_tree,
                                      pb::Source& source) {
  std::vector<TreeEntry> changes;
  for (const auto& [path, link] : files.all()) {
    if (link.mode != TreeEntry::kSubmodule) continue;
    Path folder = repository.root() / link.name;
    Environment environment = WithoutGitLocation(CurrentEnvironment());
    const bool checked_out = Exists(folder / ".git");
    if (checked_out) {
      submodules_.insert(folder);
    } else {
      // One that the change removed has left its repository behind.
      if (Exists(folder)) continue;
      const Path kept = KeptRepository(repository, files, link.name);
      if (kept.empty()) {
        notes_.insert(ValidUtf8("The submodule " + link.name +
                                " is not here, so it is empty in the runs."));
        continue;
      }
      environment["GIT_DIR"] = kept;
      environment["GIT_WORK_TREE"] = folder = folder_.path();
    }
    ASSIGN_OR_RETURN(const UserRepository inner,
                     UserRepository::Find(folder, environment));
    if (!inner.Resolve(Hex(link.oid))) {
      return Problem("cannot read the submodule " + link.name,
                     "its commit " + Hex(link.oid) + " is not here",
                     "fetch it: git -C " + ShellLine({{link.name}}) +
                         " fetch origin " + Hex(link.oid));
    }
    ASSIGN_OR_RETURN(const pb::Source content,
                     Trees(inner, link.oid, work_tree && checked_out));
    changes.insert(
        changes.end(),
        {{link.name}, {link.name, TreeEntry::kTree, content.tree()}});
  }
  ASSIGN_OR_RETURN(*source.mutable_tree(),
                   store_->Edit(source.tree(), changes));
  return absl::OkStatus();
}

absl::StatusOr<pb::Source> Snapshots::Trees(const UserRepository& repository,
                                            const Oid& commit, bool work_tree) {
  ASSIGN_OR_RETURN(const UserRepository git, Borrow(repository));
  pb::Source source;
  if (!commit.empty()) {
    if (git.partial()) RETURN_IF_ERROR(FetchMissing(git, commit));
    ASSIGN_OR_RETURN(const std::string text, store_->Read(commit));
    source.set_commit(commit);
    source.set_commit_tree(
        absl::HexStringToBytes(text.substr(sizeof "tree", 2 * kOidSize)));
    source.set_index_tree(source.commit_tree());
    source.set_tree(source.commit_tree());
  }
  if (work_tree) RETURN_IF_ERROR(AddWorkTree(git, source));
  const Oid plain = source.tree();
  ASSIGN_OR_RETURN(TreeFiles files, TreeFiles::Of(*store_, plain));
  RETURN_IF_ERROR(Convert(repository, files, source));
  RETURN_IF_ERROR(AddSubmodules(repository, files, work_tree, source));
  listed_.clear();
  listed_.emplace(plain, std::move(files));
  return source;
}

absl::StatusOr<TreeFiles> Snapshots::FilesOf(const Oid& tree) {
  if (auto listed = listed_.extract(tree)) return std::move(listed.mapped());
  return TreeFiles::Of(*store_, tree);
}

absl::StatusOr<pb::Source> Snapshots::Take(const UserRepository& repository,
                                           const Oid& commit, bool work_tree) {
  ASSIGN_OR_RETURN(pb::Source source, Trees(repository, commit, work_tree));
  if (!commit.empty()) RETURN_IF_ERROR(AddHistory(repository, *store_, source));
  return source;
}

}  // namespace reprise
