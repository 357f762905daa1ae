#include "common/git/transfer.h"

#include <algorithm>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "common/base/limits.h"
#include "common/base/status.h"

namespace reprise {
namespace {

constexpr size_t kOidsPerOffer = 50'000;

struct Object {
  Oid oid;
  bool is_tree = false;
};

absl::Status Broken() {
  return absl::UnavailableError("the transfer of git objects was cut off");
}

std::vector<Object> Roots(const pb::Execution& execution) {
  std::vector<Object> roots;
  for (const pb::Arm& arm : execution.arms()) {
    const pb::Source& source = arm.source();
    for (const Oid& tree :
         {source.tree(), source.commit_tree(), source.index_tree()}) {
      if (!tree.empty()) roots.push_back({tree, true});
    }
    for (const Oid& oid : source.history()) roots.push_back({oid});
  }
  return roots;
}

absl::StatusOr<std::vector<Object>> Lacking(std::span<const Object> offered,
                                            const TransferStream& stream) {
  std::vector<Object> lacking;
  while (!offered.empty()) {
    const auto part = offered.first(std::min(offered.size(), kOidsPerOffer));
    offered = offered.subspan(part.size());
    pb::Transfer message;
    for (const Object& object : part) *message.mutable_offer() += object.oid;
    if (!stream.write(message) || !stream.read(&message)) return Broken();
    const absl::flat_hash_set<absl::string_view> asked =
        absl::StrSplit(message.lacking(), absl::ByLength(kOidSize));
    std::ranges::copy_if(
        part, std::back_inserter(lacking),
        [&](const Object& object) { return asked.contains(object.oid); });
  }
  return lacking;
}

// Walks down from the roots, but not into a tree that the other end has.
absl::StatusOr<std::vector<Oid>> Missing(const ObjectStore& store,
                                         std::vector<Object> level,
                                         const TransferStream& stream) {
  std::vector<Oid> missing;
  absl::flat_hash_set<Oid> seen;
  uint64_t bytes = 0;
  while (!level.empty()) {
    std::erase_if(
        level, [&](const Object& it) { return !seen.insert(it.oid).second; });
    ASSIGN_OR_RETURN(const std::vector<Object> lacking, Lacking(level, stream));
    level.clear();
    for (const Object& object : lacking) {
      missing.push_back(object.oid);
      ASSIGN_OR_RETURN(const uint64_t size, store.SizeOf(object.oid));
      bytes += size;
      if (bytes > kMaxTreeBytes) return TreeTooLarge();
      if (!object.is_tree) continue;
      ASSIGN_OR_RETURN(const auto entries, store.ReadTree(object.oid));
      for (const TreeEntry& entry : entries) {
        if (entry.mode == TreeEntry::kSubmodule) continue;
        level.push_back({entry.oid, entry.mode == TreeEntry::kTree});
      }
    }
  }
  return missing;
}

// libgit2's pack builder is some 30 times slower than git's.
absl::Status WritePack(const ObjectStore& store, const std::vector<Oid>& oids,
                       const Sink& sink) {
  std::string list;
  for (const Oid& oid : oids)
    absl::StrAppend(&list, absl::BytesToHexString(oid), "\n");
  Command command{{"git", "--git-dir", store.folder(), "pack-objects",
                   "--stdout", "--quiet", "--window=0", "--compression=1"}};
  command.environment = WithoutGitLocation(std::move(command.environment));
  ASSIGN_OR_RETURN(const Finished git, RunTool(command, list, sink));
  if (git.status == 0) return absl::OkStatus();
  return Problem("cannot pack the git objects", git.err, "",
                 git.status > 128 ? absl::StatusCode::kInternal
                                  : absl::StatusCode::kDataLoss);
}

}  // namespace

Environment WithoutGitLocation(Environment environment) {
  for (const char* name :
       {"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_DIR",
        "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
        "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_WORK_TREE"}) {
    environment.erase(name);
  }
  return environment;
}

bool HasObjects(const ObjectStore& store, const pb::Execution& execution) {
  return std::ranges::all_of(Roots(execution), [&](const Object& root) {
    return store.Has(root.oid);
  });
}

absl::StatusOr<TransferSize> SendObjects(const ObjectStore& store,
                                         const pb::Execution& execution,
                                         const TransferStream& stream,
                                         bool measure_only) {
  ASSIGN_OR_RETURN(const std::vector<Oid> missing,
                   Missing(store, Roots(execution), stream));
  TransferSize size{.objects = missing.size()};
  pb::Transfer message;
  if (!missing.empty()) {
    RETURN_IF_ERROR(WritePack(store, missing, [&](absl::string_view part) {
      size.bytes += part.size();
      message.set_pack_part(part.data(), part.size());
      return measure_only || stream.write(message) ? absl::OkStatus()
                                                   : Broken();
    }));
  }
  message.set_done(true);
  if (!stream.write(message) || !stream.read(&message)) return Broken();
  return size;
}

absl::Status ReceiveObjects(ObjectStore& store, const TransferStream& stream) {
  pb::Transfer message;
  while (true) {
    if (!stream.read(&message)) return Broken();
    if (!message.has_offer()) break;
    pb::Transfer answer;
    std::string& lacking = *answer.mutable_lacking();
    for (size_t at = 0; at + kOidSize <= message.offer().size();
         at += kOidSize) {
      const Oid oid = message.offer().substr(at, kOidSize);
      if (!store.Has(oid)) lacking += oid;
    }
    if (!stream.write(answer)) return Broken();
  }
  if (message.has_pack_part()) {
    RETURN_IF_ERROR(store.AddPack([&](const Sink& sink) {
      for (uint64_t size = 0; message.has_pack_part();) {
        size += message.pack_part().size();
        if (size > 2 * kMaxTreeBytes) return TreeTooLarge();
        RETURN_IF_ERROR(sink(message.pack_part()));
        if (!stream.read(&message)) return Broken();
      }
      return absl::OkStatus();
    }));
  }
  message.set_done(true);
  return stream.write(message) ? absl::OkStatus() : Broken();
}

}  // namespace reprise
