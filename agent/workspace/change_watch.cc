#include "agent/workspace/change_watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <memory>

#include "absl/strings/str_cat.h"

namespace reprise {
namespace {

constexpr absl::string_view kBytecode = "__pycache__";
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

}  // namespace

Survey::Survey(const Path& root) : folders{""} {
  for (size_t next = 0; next < folders.size(); ++next) {
    const std::string folder = folders[next];
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(
        opendir((root / folder).c_str()), closedir);
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
      const absl::string_view name = entry->d_name;
      struct stat info{};
      if (name == "." || name == ".." || name == kBytecode ||
          fstatat(dirfd(listing.get()), entry->d_name, &info,
                  AT_SYMLINK_NOFOLLOW) != 0) {
        continue;
      }
      const std::string path = Join(folder, name);
      entries[path] = Describe(path, info);
      if (S_ISDIR(info.st_mode)) folders.push_back(path);
    }
  }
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
