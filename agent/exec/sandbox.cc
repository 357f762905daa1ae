#include "agent/exec/sandbox.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/process/process.h"

namespace reprise {
namespace {

// The kernel's interface, since the headers of older distributions lack the
// later rights.
struct Ruleset {
  uint64_t files;
  uint64_t network;
  uint64_t scopes;
};
struct [[gnu::packed]] PathRule {
  uint64_t rights;
  int32_t fd;
};
constexpr uint64_t kExecute = 1 << 0;
constexpr uint64_t kWriteFile = 1 << 1;
constexpr uint64_t kReadFile = 1 << 2;
constexpr uint64_t kReadFolder = 1 << 3;
constexpr uint64_t kMakeDevices = 1 << 6 | 1 << 11;
constexpr uint64_t kRightsOfVersion1 = (1 << 13) - 1;
constexpr uint64_t kRefer = 1 << 13;
constexpr uint64_t kTruncate = 1 << 14;
constexpr uint64_t kConnect = 1 << 16;
constexpr uint64_t kScopeSocketsAndSignals = 3;

constexpr uint64_t kRead = kExecute | kReadFile | kReadFolder;
constexpr uint64_t kWrite = ~kMakeDevices;
constexpr uint64_t kOfFiles =
    kExecute | kWriteFile | kReadFile | kTruncate | kConnect;

constexpr const char* kSystem[] = {
    "/bin", "/etc",  "/gnu",  "/lib",  "/lib32", "/lib64", "/nix",
    "/opt", "/proc", "/sbin", "/snap", "/sys",   "/usr",   "/etc/resolv.conf"};
// Through these the C library looks up hosts and users.
constexpr const char* kNameServices[] = {"/run/nscd", "/run/systemd/resolve",
                                         "/run/systemd/userdb", "/var/lib/sss"};
// Not /dev/pts, where a run could read what the owner types.
constexpr const char* kDevices[] = {"/dev/dri",  "/dev/full",    "/dev/kfd",
                                    "/dev/null", "/dev/ptmx",    "/dev/random",
                                    "/dev/shm",  "/dev/urandom", "/dev/zero"};

Path Canonical(const Path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

class Rules {
 public:
  Rules(int ruleset, uint64_t handled, const std::vector<Path>& hidden)
      : ruleset_(ruleset), handled_(handled) {
    std::ranges::transform(hidden, std::back_inserter(hidden_), Canonical);
  }

  void Grant(const Path& path, uint64_t rights) {
    if (const Path real = Canonical(path); !real.empty())
      GrantAround(real, rights);
  }

 private:
  // Landlock cannot deny, so a folder above a hidden one is granted piecemeal.
  void GrantAround(const Path& path, uint64_t rights) {
    if (std::ranges::contains(hidden_, path)) return;
    if (std::ranges::any_of(hidden_, [&](const Path& hidden) {
          return !hidden.empty() && IsWithin(hidden.string(), path.string());
        })) {
      for (const std::string& name : ListFolder(path))
        GrantAround(path / name, rights);
      return;
    }
    const Fd file(open(path.c_str(), O_PATH | O_CLOEXEC | O_NOFOLLOW));
    struct stat info{};
    if (!file.valid() || fstat(file.get(), &info) != 0) return;
    if (!S_ISDIR(info.st_mode)) rights &= kOfFiles;
    const PathRule rule{rights & handled_, file.get()};
    syscall(SYS_landlock_add_rule, ruleset_, 1, &rule, 0);
  }

  int ruleset_;
  uint64_t handled_;
  std::vector<Path> hidden_;
};

}  // namespace

int LandlockVersion() {
  return std::max(
      0, static_cast<int>(syscall(SYS_landlock_create_ruleset, nullptr, 0, 1)));
}

absl::StatusOr<Fd> MakeSandbox(const Grants& grants) {
  const int version = LandlockVersion();
  const Ruleset ruleset{
      .files = kRightsOfVersion1 | (version >= 2 ? kRefer : 0) |
               (version >= 3 ? kTruncate : 0) | (version >= 9 ? kConnect : 0),
      .scopes = version >= 6 ? kScopeSocketsAndSignals : 0};
  Fd fd(static_cast<int>(
      syscall(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0)));
  if (!fd.valid()) return SystemError("confine a run");

  Rules rules(fd.get(), ruleset.files, grants.hidden);
  for (const char* path : kSystem) rules.Grant(path, kRead);
  for (const char* path : kNameServices) rules.Grant(path, kRead | kConnect);
  for (const char* path : kDevices) rules.Grant(path, kWrite);
  for (const std::string& name : ListFolder("/dev")) {
    if (absl::StartsWith(name, "nvidia")) rules.Grant("/dev/" + name, kWrite);
  }
  const std::string search = GetEnv("PATH");
  for (const absl::string_view folder : absl::StrSplit(search, ':')) {
    if (absl::StartsWith(folder, "/")) rules.Grant(std::string(folder), kRead);
  }
  for (const Path& path : grants.read) rules.Grant(path, kRead);
  for (const Path& path : grants.list) rules.Grant(path, kReadFolder);
  for (const Path& path : grants.write) rules.Grant(path, kWrite);
  return fd;
}

bool EnterSandbox(int ruleset) {
  // Root's capabilities would open other processes' environments after all.
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3]{};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_capset, &header, none) == 0 &&
         syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

}  // namespace reprise
