#include "common/git/object_store.h"

#include <cstring>
#include <ranges>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/cache.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/handle.h"

namespace reprise {
namespace {

using Tree = GitHandle<git_tree, git_tree_free>;

git_oid Raw(const Oid& oid) {
  git_oid raw{};
  std::memcpy(raw.id, oid.data(), std::min(oid.size(), kOidSize));
  return raw;
}

Oid FromRaw(const git_oid& raw) {
  return {reinterpret_cast<const char*>(raw.id), kOidSize};
}

absl::Status ReadStatus(int code, const Oid& oid) {
  if (code >= 0) return absl::OkStatus();
  return absl::DataLossError(
      GitStatus(code, "read the object " + absl::BytesToHexString(oid))
          .message());
}

absl::StatusOr<Tree> LookUpTree(git_repository* repository, const Oid& oid) {
  const git_oid raw = Raw(oid);
  git_tree* tree = nullptr;
  RETURN_IF_ERROR(ReadStatus(git_tree_lookup(&tree, repository, &raw), oid));
  return Tree(tree);
}

TreeEntry Convert(const git_tree_entry* entry) {
  return {git_tree_entry_name(entry),
          static_cast<TreeEntry::Mode>(git_tree_entry_filemode(entry)),
          FromRaw(*git_tree_entry_id(entry))};
}

bool IsSafeName(absl::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         !absl::StrContains(name, '/') && !absl::EqualsIgnoreCase(name, ".git");
}

}  // namespace

struct ObjectStore::Handles {
  Fd in_use;
  GitHandle<git_repository, git_repository_free> repository;
  GitHandle<git_odb, git_odb_free> odb;
};

Path ObjectStorePath(const Path& data, absl::string_view project) {
  return CacheEntry(data, "objects", KeyOf({project}));
}

absl::Status TreeTooLarge() {
  return Problem("the tree is too large",
                 "its files are past the limit of 4 GiB",
                 "list large data files in .gitignore");
}

absl::Status MakeGitFolder(const Path& folder, absl::string_view core) {
  for (const char* part : {"objects/info", "objects/pack", "refs"}) {
    RETURN_IF_ERROR(MakePrivateFolder(folder / part));
  }
  RETURN_IF_ERROR(ReplaceFile(
      folder / "config",
      absl::StrCat("[core]\nrepositoryformatversion = 0\n", core, "\n")));
  return ReplaceFile(folder / "HEAD", "ref: refs/heads/main\n");
}

ObjectStore::ObjectStore(Path folder, std::unique_ptr<Handles> handles)
    : folder_(std::move(folder)), handles_(std::move(handles)) {}
ObjectStore::ObjectStore(ObjectStore&&) noexcept = default;
ObjectStore& ObjectStore::operator=(ObjectStore&&) noexcept = default;
ObjectStore::~ObjectStore() = default;

absl::StatusOr<ObjectStore> ObjectStore::Open(const Path& folder) {
  StartGitLibrary();
  auto handles = std::make_unique<Handles>();
  ASSIGN_OR_RETURN(handles->in_use, ShareCacheEntry(folder));
  if (!Exists(folder / "HEAD"))
    RETURN_IF_ERROR(MakeGitFolder(folder, "bare = true"));
  git_repository* repository = nullptr;
  RETURN_IF_ERROR(
      GitStatus(git_repository_open_bare(&repository, folder.c_str()),
                "open " + folder.string()));
  handles->repository.reset(repository);
  git_odb* odb = nullptr;
  RETURN_IF_ERROR(GitStatus(git_repository_odb(&odb, repository),
                            "open " + folder.string()));
  handles->odb.reset(odb);
  return ObjectStore(folder, std::move(handles));
}

void ObjectStore::SyncWrites() {
  StartGitLibrary();
  git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
}

bool ObjectStore::Has(const Oid& oid) const {
  const git_oid raw = Raw(oid);
  return git_odb_exists_ext(handles_->odb.get(), &raw,
                            GIT_ODB_LOOKUP_NO_REFRESH) == 1;
}

absl::StatusOr<std::vector<TreeEntry>> ObjectStore::ReadTree(
    const Oid& oid) const {
  ASSIGN_OR_RETURN(const Tree tree,
                   LookUpTree(handles_->repository.get(), oid));
  std::vector<TreeEntry> entries;
  const size_t count = git_tree_entrycount(tree.get());
  entries.reserve(count);  // The names stay in place.
  absl::flat_hash_set<absl::string_view> names(count);
  for (size_t i = 0; i < count; ++i) {
    entries.push_back(Convert(git_tree_entry_byindex(tree.get(), i)));
    const std::string& name = entries.back().name;
    if (!IsSafeName(name) || !names.insert(name).second) {
      return Problem(
          "refusing a malformed git tree",
          "it holds the unsafe or repeated name " + PrintableLine(name),
          "check the repository with git fsck");
    }
  }
  return entries;
}

absl::Status ObjectStore::Read(const Oid& oid, const Sink& sink) const {
  const git_oid raw = Raw(oid);
  git_odb_object* object = nullptr;
  RETURN_IF_ERROR(
      ReadStatus(git_odb_read(&object, handles_->odb.get(), &raw), oid));
  const GitHandle<git_odb_object, git_odb_object_free> owner(object);
  return sink({static_cast<const char*>(git_odb_object_data(object)),
               git_odb_object_size(object)});
}

absl::StatusOr<uint64_t> ObjectStore::SizeOf(const Oid& oid) const {
  const git_oid raw = Raw(oid);
  size_t size = 0;
  git_object_t type = GIT_OBJECT_ANY;
  RETURN_IF_ERROR(ReadStatus(
      git_odb_read_header(&size, &type, handles_->odb.get(), &raw), oid));
  return size;
}

absl::StatusOr<std::optional<TreeEntry>> ObjectStore::Find(
    const Oid& tree, absl::string_view path) const {
  std::optional<TreeEntry> found = TreeEntry{"", TreeEntry::kTree, tree};
  for (const absl::string_view name :
       absl::StrSplit(path, '/', absl::SkipEmpty())) {
    if (found->mode != TreeEntry::kTree) return std::nullopt;
    ASSIGN_OR_RETURN(const Tree parent,
                     LookUpTree(handles_->repository.get(), found->oid));
    const git_tree_entry* entry =
        git_tree_entry_byname(parent.get(), std::string(name).c_str());
    if (entry == nullptr) return std::nullopt;
    found = Convert(entry);
  }
  return found;
}

absl::StatusOr<std::string> ObjectStore::Read(const Oid& oid) const {
  std::string content;
  RETURN_IF_ERROR(Read(oid, [&](absl::string_view data) {
    content = std::string(data);
    return absl::OkStatus();
  }));
  return content;
}

absl::StatusOr<std::vector<TreeEntry>> ObjectStore::ListFiles(
    const Oid& tree) const {
  std::vector<TreeEntry> files;
  // In git's order, which is that of the whole paths.
  for (std::vector<TreeEntry> left = {{"", TreeEntry::kTree, tree}};
       !left.empty();) {
    TreeEntry next = std::move(left.back());
    left.pop_back();
    if (next.mode != TreeEntry::kTree) {
      files.push_back(std::move(next));
      continue;
    }
    ASSIGN_OR_RETURN(std::vector<TreeEntry> entries, ReadTree(next.oid));
    if (!next.name.empty()) next.name += '/';
    for (TreeEntry& entry : entries | std::views::reverse)
      left.emplace_back(std::move(entry)).name.insert(0, next.name);
  }
  return files;
}

absl::StatusOr<Oid> ObjectStore::Write(Kind kind, absl::string_view content) {
  git_oid raw;
  RETURN_IF_ERROR(
      GitStatus(git_odb_write(&raw, handles_->odb.get(), content.data(),
                              content.size(), static_cast<git_object_t>(kind)),
                "store an object"));
  return FromRaw(raw);
}

absl::StatusOr<Oid> ObjectStore::Edit(const Oid& tree,
                                      const std::vector<TreeEntry>& changes) {
  git_repository* repository = handles_->repository.get();
  Oid result = tree;
  // Removals go first, so that a folder can take the place of a file.
  for (const auto action : {GIT_TREE_UPDATE_REMOVE, GIT_TREE_UPDATE_UPSERT}) {
    std::vector<git_tree_update> updates;
    for (const TreeEntry& change : changes) {
      if (change.oid.empty() != (action == GIT_TREE_UPDATE_REMOVE)) continue;
      updates.push_back({action, Raw(change.oid),
                         static_cast<git_filemode_t>(change.mode),
                         change.name.c_str()});
    }
    if (updates.empty()) continue;
    ASSIGN_OR_RETURN(const Tree before, LookUpTree(repository, result));
    git_oid raw;
    RETURN_IF_ERROR(
        GitStatus(git_tree_create_updated(&raw, repository, before.get(),
                                          updates.size(), updates.data()),
                  "change a tree"));
    result = FromRaw(raw);
  }
  return result;
}

absl::Status ObjectStore::AddPack(
    const std::function<absl::Status(const Sink&)>& produce) {
  git_odb_writepack* pack = nullptr;
  RETURN_IF_ERROR(GitStatus(
      git_odb_write_pack(&pack, handles_->odb.get(), nullptr, nullptr),
      "store objects"));
  const std::unique_ptr<git_odb_writepack, void (*)(git_odb_writepack*)> owner(
      pack, pack->free);
  git_indexer_progress progress{};
  RETURN_IF_ERROR(produce([&](absl::string_view part) {
    return GitStatus(pack->append(pack, part.data(), part.size(), &progress),
                     "store objects");
  }));
  RETURN_IF_ERROR(GitStatus(pack->commit(pack, &progress), "store objects"));
  return GitStatus(git_odb_refresh(handles_->odb.get()), "store objects");
}

absl::Status ObjectStore::WriteIndex(
    const Oid& tree, const std::set<std::string>& assume_unchanged,
    const Path& file) const {
  ASSIGN_OR_RETURN(const Tree root,
                   LookUpTree(handles_->repository.get(), tree));
  git_index* index = nullptr;
  RETURN_IF_ERROR(
      GitStatus(git_index_open(&index, file.c_str()), "make an index"));
  const GitHandle<git_index, git_index_free> owner(index);
  RETURN_IF_ERROR(ReadStatus(git_index_read_tree(index, root.get()), tree));
  for (const std::string& path : assume_unchanged) {
    const git_index_entry* found = git_index_get_bypath(index, path.c_str(), 0);
    if (found == nullptr) continue;
    git_index_entry entry = *found;
    entry.flags |= GIT_INDEX_ENTRY_VALID;
    RETURN_IF_ERROR(GitStatus(git_index_add(index, &entry), "make an index"));
  }
  return GitStatus(git_index_write(index), "write " + file.string());
}

}  // namespace reprise
