#include "agent/workspace/worktree.h"

#include <sys/stat.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/workspace/checkout.h"
#include "common/base/cache.h"
#include "common/base/digest.h"
#include "common/base/status.h"

namespace reprise {
namespace {

// What a worktree holds, as its entry's file `ready` records it.
struct Held {
  std::string key;   // Of the whole content.
  std::string tree;  // In hex; empty for the copy of a build.
  std::string signature;

  static Held Read(const Path& entry) {
    std::vector<std::string> lines =
        absl::StrSplit(ReadFile(entry / "ready").value_or(""), '\n');
    lines.resize(3);
    return {lines[0], lines[1], lines[2]};
  }
};

std::string KeyOfContent(const Worktree::Content& content) {
  return KeyOf({content.source.SerializeAsString(), content.built.string()});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Worktree>> Worktree::Acquire(
    const ObjectStore& store, const Path& data, const std::string& pool,
    const std::string& name, Content content) {
  // The same length for all, since the length of a path can change a timing.
  const auto entry = [&](int number) {
    return CacheEntry(data, "tree", absl::StrFormat("%s-%03d", pool, number));
  };
  const std::string key = KeyOfContent(content);
  std::vector<int> matching;
  for (int number = 0; Exists(entry(number).string() + ".lock"); ++number) {
    if (Held::Read(entry(number)).key == key) matching.push_back(number);
  }
  for (int turn = -static_cast<int>(matching.size());; ++turn) {
    const Path path = entry(turn < 0 ? matching[matching.size() + turn] : turn);
    ASSIGN_OR_RETURN(std::optional<Fd> lock, TryOwnCacheEntry(path));
    if (!lock) continue;
    std::unique_ptr<Worktree> worktree(
        new Worktree(store, path, *std::move(lock), name, std::move(content)));
    RETURN_IF_ERROR(worktree->Fill());
    return worktree;
  }
}

Worktree::Worktree(const ObjectStore& store, Path entry, Fd lock,
                   const std::string& name, Content content)
    : store_(store),
      entry_(std::move(entry)),
      lock_(std::move(lock)),
      root_(entry_ / "in" / name),
      content_(std::move(content)) {}

// A worktree that stays changed fails the next user's check of its signature.
Worktree::~Worktree() {
  if (watch_) Restore().IgnoreError();
}

absl::Status Worktree::Fill() {
  const Held held = Held::Read(entry_);
  const std::string key = KeyOfContent(content_);
  Survey survey(root_);
  const bool intact =
      held.signature == absl::StrCat(survey.Signature()) && IsFolder(root_);
  if (intact && held.key == key) {
    watch_.emplace(root_, std::move(survey));
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(RemoveAll(entry_ / "ready"));
  RETURN_IF_ERROR(RemoveAll(derived()));
  const Oid held_tree = absl::HexStringToBytes(held.tree);
  const bool can_switch = intact && content_.built.empty() &&
                          !held_tree.empty() && store_.Has(held_tree);
  if (!can_switch) {
    RETURN_IF_ERROR(RemoveAll(entry_));
    RETURN_IF_ERROR(MakePrivateFolder(root_));
    survey = Survey(root_);
  }
  ChangeWatch watch(root_, std::move(survey));
  if (content_.built.empty()) {
    RETURN_IF_ERROR(RemoveAll(entry_ / ".git"));
    RETURN_IF_ERROR(WriteGitFolder(store_, content_.source, entry_ / ".git"));
  }
  RETURN_IF_ERROR(Update(can_switch ? held_tree : ""));
  watch.Accept();
  const std::string tree = content_.built.empty()
                               ? absl::BytesToHexString(content_.source.tree())
                               : "";
  RETURN_IF_ERROR(ReplaceFile(
      entry_ / "ready",
      absl::StrCat(key, "\n", tree, "\n", watch.survey().Signature())));
  watch_ = std::move(watch);
  return absl::OkStatus();
}

absl::Status Worktree::Update(const Oid& held_tree) {
  if (!content_.built.empty()) return CopyAll(content_.built, root_);
  RETURN_IF_ERROR(
      Checkout(store_).Switch(held_tree, content_.source.tree(), root_));
  return RestorePath(".git").status();
}

absl::StatusOr<bool> Worktree::RestorePath(const std::string& path) {
  if (path.empty()) {
    // The root itself stays, because a sandbox's rules are tied to it.
    RETURN_IF_ERROR(MakePrivateFolder(root_));
    for (const std::string& name : ListFolder(root_))
      RETURN_IF_ERROR(RemoveAll(root_ / name));
    RETURN_IF_ERROR(Update(""));
    return true;
  }
  const bool was_there = Exists(root_ / path);
  RETURN_IF_ERROR(RemoveAll(root_ / path));
  if (!content_.built.empty() || IsWithin(path, ".git")) {
    const Path& pristine = content_.built.empty() ? entry_ : content_.built;
    RETURN_IF_ERROR(CopyAll(pristine / path, root_ / path));
    // Git refreshes its index whenever it is asked for the status.
    return (was_there || Exists(root_ / path)) && path != ".git/index";
  }
  ASSIGN_OR_RETURN(const auto entry, store_.Find(content_.source.tree(), path));
  if (entry) RETURN_IF_ERROR(Checkout(store_).Write(*entry, root_ / path));
  return was_there || entry.has_value();
}

absl::StatusOr<bool> Worktree::Restore() {
  if (!watch_)
    return absl::InternalError("the worktree could not be restored earlier");
  const ChangeWatch::Changes changes = watch_->Take();
  if (changes.paths.empty() && changes.touched_folders.empty()) return false;
  // Until all is back, the worktree is unusable.
  ChangeWatch watch = std::move(*watch_);
  watch_.reset();
  for (const std::string& folder : changes.touched_folders) {
    if (!changes.paths.contains(folder) &&
        !HasAncestorIn(folder, changes.paths)) {
      chmod((root_ / folder).c_str(), folder.empty() ? 0700 : 0755);
    }
  }
  // Only the topmost paths: above them nothing has become a symbolic link.
  std::set<std::string> restored;
  bool changed = false;
  for (const std::string& path : changes.paths) {
    if (HasAncestorIn(path, changes.paths)) continue;
    ASSIGN_OR_RETURN(const bool differed, RestorePath(path));
    changed |= differed;
    restored.insert(path);
  }
  watch.Restored(restored);
  watch_ = std::move(watch);
  return changed;
}

}  // namespace reprise
