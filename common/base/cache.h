#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace reprise {

// A cache entry is a folder that can be made again: an object store, a
// worktree, an environment. Its users hold a lock, and one that nobody holds
// may be removed.

inline constexpr uint64_t kDefaultCacheBytes = uint64_t{20} << 30;

Path CacheEntry(const Path& data, absl::string_view kind,
                absl::string_view key);

// Each of these marks the entry as used now. The folder need not exist.
absl::StatusOr<Fd> ShareCacheEntry(const Path& entry);
// Nullopt while another holds it in a way that excludes this.
absl::StatusOr<std::optional<Fd>> TryShareCacheEntry(const Path& entry);
absl::StatusOr<std::optional<Fd>> TryOwnCacheEntry(const Path& entry);

// Takes an entry away at once, also from its users. For one that is corrupt.
void DiscardCacheEntry(const Path& entry);

struct Trimmed {
  uint64_t freed_bytes = 0;
  int entries_in_use = 0;
};

// Removes the least recently used entries until the rest fit in `max_bytes`.
Trimmed TrimCache(const Path& data, uint64_t max_bytes);

}  // namespace reprise
