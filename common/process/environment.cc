#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/process/process.h"

namespace reprise {
namespace {

// The CPUs that one cgroup's own quota allows, in either layout; 0 for none.
double Quota(const Path& group) {
  const auto read = [](const Path& file) {
    return ReadFile(file).value_or("");
  };
  const Path v1 = "/sys/fs/cgroup/cpu" / group;
  const std::vector<std::string> words =
      absl::StrSplit(absl::StrCat(read("/sys/fs/cgroup" / group / "cpu.max"),
                                  read(v1 / "cpu.cfs_quota_us"),
                                  read(v1 / "cpu.cfs_period_us")),
                     absl::ByAnyChar(" \n"));
  double quota = 0;
  double period = 0;
  const bool limited = words.size() >= 2 &&
                       absl::SimpleAtod(words[0], &quota) &&
                       absl::SimpleAtod(words[1], &period) && quota > 0;
  return limited ? quota / period : 0;
}

}  // namespace

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    environment.insert(std::pair<std::string, std::string>(
        absl::StrSplit(*entry, absl::MaxSplits('=', 1))));
  }
  return environment;
}

std::string GetEnv(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void EraseEnv(const char* name) {
  if (char* value = std::getenv(name))
    explicit_bzero(value, std::strlen(value));
  unsetenv(name);
}

std::vector<std::string> Assignments(const Environment& environment) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : environment) {
    assignments.push_back(absl::StrCat(name, "=", value));
  }
  return assignments;
}

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings)
    pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<Path> FindProgram(const std::string& name,
                                absl::string_view search,
                                const Path& directory) {
  if (absl::StrContains(name, '/')) search = "";
  for (const absl::string_view folder : absl::StrSplit(search, ':')) {
    Path path = directory / std::string(folder) / name;
    if (access(path.c_str(), X_OK) == 0 && !IsFolder(path)) return path;
  }
  return std::nullopt;
}

std::string HostName() {
  char name[256] = "";
  gethostname(name, sizeof name - 1);
  return name;
}

unsigned AvailableCpus() {
  cpu_set_t allowed;
  double cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  const std::string groups = ReadFile("/proc/self/cgroup").value_or("");
  for (const absl::string_view line : absl::StrSplit(groups, '\n')) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    if (!fields[1].empty() && !absl::StrContains(fields[1] + ",", "cpu,"))
      continue;
    for (Path group = Path(fields[2]).relative_path();;
         group = group.parent_path()) {
      if (const double quota = Quota(group); quota > 0)
        cpus = std::min(cpus, quota);
      if (group.empty()) break;
    }
  }
  return std::max(1U, static_cast<unsigned>(std::lround(cpus)));
}

}  // namespace reprise
