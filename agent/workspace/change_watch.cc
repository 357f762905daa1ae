#include "agent/workspace/change_watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <future>
#include <memory>
#include <span>

#include "absl/strings/str_cat.h"
#include "common/base/selector.h"
#include "common/process/process.h"

namespace reprise {
namespace {

constexpr absl::string_view kBytecode = "__pycache__";
constexpr size_t kFoldersWorthAThread = 100;
constexpr uint32_t kEvents = IN_ATTRIB | IN_CLOSE_WRITE | IN_CREATE |
                             IN_DELETE | IN_DELETE_SELF | IN_MODIFY | IN_MOVE |
                             IN_MOVE_SELF | IN_DONT_FOLLOW | IN_ONLYDIR;

std::string Join(absl::string_view folder, absl::string_view name) {
  return folder.empty() ? std::string(name) : absl::StrCat(folder, "/", name);
}

uint64_t Describe(const std::string& path, const struct stat& info) {
  const bool is_file = S_ISREG(info.st_mode);
  return std::hash<std::string>()(absl::StrCat(
      path, " ", info.st_mode, " ", S_ISDIR(info.st_mode) ? 0 : info.st_size,
      " ", is_file ? info.st_mtim.tv_sec : 0, " ",
      is_file ? info.st_mtim.tv_nsec : 0));
}

struct Found {
  std::string path;
  uint64_t hash = 0;
  bool is_folder = false;
};

void Look(int folder, const char* name, std::string path,
          std::vector<Found>& found) {
  struct stat info{};
  if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0) return;
  const uint64_t hash = Describe(path, info);
  found.push_back({std::move(path), hash, S_ISDIR(info.st_mode)});
}

std::vector<Found> LookInto(const Path& root,
                            std::span<const std::string> folders) {
  std::vector<Found> found;
  for (const std::string& folder : folders) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(
        opendir((root / folder).c_str()), closedir);
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
      const absl::string_view name = entry->d_name;
      if (name != "." && name != ".." && name != kBytecode)
        Look(dirfd(listing.get()), entry->d_name, Join(folder, name), found);
    }
  }
  return found;
}

void Enter(std::vector<Found>&& found, Survey& survey) {
  survey.entries.reserve(survey.entries.size() + found.size());
  for (Found& it : found) {
    if (it.is_folder) survey.folders.push_back(it.path);
    survey.entries[std::move(it.path)] = it.hash;
  }
}

}  // namespace

bool HasAncestorIn(absl::string_view path, const std::set<std::string>& paths) {
  while (!path.empty()) {
    path = FolderOf(path);
    if (paths.contains(std::string(path))) return true;
  }
  return false;
}

Survey::Survey(const Path& root) : folders{""} { Descend(root, 0); }

void Survey::Descend(const Path& root, size_t first) {
  while (first < folders.size()) {
    const std::vector<std::string> level(
        folders.begin() + static_cast<int64_t>(first), folders.end());
    first = folders.size();
    const size_t share =
        std::max(kFoldersWorthAThread, level.size() / AvailableCpus() + 1);
    std::vector<std::future<std::vector<Found>>> parts;
    for (size_t at = 0; at < level.size(); at += share) {
      parts.push_back(std::async(
          at == 0 ? std::launch::deferred : std::launch::async, LookInto, root,
          std::span(level).subspan(at, std::min(share, level.size() - at))));
    }
    for (auto& part : parts) Enter(part.get(), *this);
  }
}

void Survey::Update(const Path& root, const std::set<std::string>& paths) {
  const auto is_stale = [&](const std::string& path) {
    return paths.contains(path) || HasAncestorIn(path, paths);
  };
  absl::erase_if(entries, [&](const auto& it) { return is_stale(it.first); });
  std::erase_if(folders, is_stale);
  std::vector<Found> found;
  for (const std::string& path : paths) {
    if (!HasAncestorIn(path, paths))
      Look(AT_FDCWD, (root / path).c_str(), path, found);
  }
  const size_t known = folders.size();
  Enter(std::move(found), *this);
  Descend(root, known);
}

uint64_t Survey::Signature() const {
  uint64_t sum = 0;
  for (const auto& [path, hash] : entries) sum += hash;
  return sum;
}

ChangeWatch::ChangeWatch(Path root, Survey survey, bool use_inotify)
    : root_(std::move(root)),
      survey_(std::move(survey)),
      inotify_(use_inotify ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1) {
  for (const std::string& folder : survey_.folders) Watch(folder);
}

void ChangeWatch::Watch(const std::string& folder) {
  if (!inotify_.valid()) return;
  const int id =
      inotify_add_watch(inotify_.get(), (root_ / folder).c_str(), kEvents);
  if (id < 0) inotify_ = Fd();
  watched_[id] = folder;
}

ChangeWatch::Changes ChangeWatch::Take() {
  if (!inotify_.valid()) return Compare();
  Changes changes;
  alignas(inotify_event) char buffer[1 << 14];
  for (ssize_t size;
       (size = read(inotify_.get(), buffer, sizeof buffer)) > 0;) {
    for (const char* at = buffer; at < buffer + size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      at += sizeof event + event.len;
      if ((event.mask & IN_Q_OVERFLOW) != 0) changes.paths.insert("");
      const auto folder = watched_.find(event.wd);
      if (folder == watched_.end() ||
          (event.len > 0 && event.name == kBytecode))
        continue;
      if ((event.mask & IN_IGNORED) != 0) {
        watched_.erase(folder);
        continue;
      }
      const bool only_touched = event.mask == (IN_ATTRIB | IN_ISDIR);
      (only_touched ? changes.touched_folders : changes.paths)
          .insert(event.len > 0 ? Join(folder->second, event.name)
                                : folder->second);
    }
  }
  return changes;
}

ChangeWatch::Changes ChangeWatch::Compare() const {
  const Survey now(root_);
  Changes changes;
  for (const auto& [one, other] :
       {std::pair(&now, &survey_), std::pair(&survey_, &now)}) {
    for (const auto& [path, hash] : one->entries) {
      const auto found = other->entries.find(path);
      if (found == other->entries.end() || found->second != hash)
        changes.paths.insert(path);
    }
  }
  return changes;
}

void ChangeWatch::Accept() {
  Changes changes = Take();
  changes.paths.merge(changes.touched_folders);
  if (changes.paths.contains("")) {
    *this = ChangeWatch(root_, Survey(root_));
  } else {
    survey_.Update(root_, changes.paths);
    Restored(changes.paths);
  }
}

void ChangeWatch::Restored(const std::set<std::string>& paths) {
  if (!inotify_.valid()) return;
  Take();
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (!is_directory(symlink_status(root_ / path, ignored))) continue;
    for (const std::string& folder : Survey(root_ / path).folders) {
      Watch(folder.empty() ? path : Join(path, folder));
    }
  }
}

}  // namespace reprise
