#include "agent/exec/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"

namespace reprise {
namespace {

std::vector<pid_t> Children(pid_t parent, absl::string_view thread) {
  std::vector<pid_t> children;
  const std::string list =
      ReadFile(absl::StrCat("/proc/", parent, "/task/", thread, "/children"))
          .value_or("");
  for (const absl::string_view word : absl::StrSplit(list, ' ')) {
    if (pid_t pid = 0; absl::SimpleAtoi(word, &pid)) children.push_back(pid);
  }
  return children;
}

std::vector<pid_t> Descendants() {
  std::vector<pid_t> found = {getpid()};
  for (size_t next = 0; next < found.size(); ++next) {
    const pid_t parent = found[next];
    for (const std::string& thread :
         ListFolder(absl::StrCat("/proc/", parent, "/task"))) {
      std::ranges::copy(Children(parent, thread), std::back_inserter(found));
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace

void AdoptOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

bool KillDescendants(const std::function<bool(pid_t)>& spare) {
  siginfo_t ignored;
  if (waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) != 0)
    return false;
  // Orphans come to the first thread. Only children are signalled: their ids
  // cannot be reused before they are reaped. Their own children come up in the
  // next turn.
  for (bool found = false;; found = true) {
    std::vector<pid_t> children = Children(getpid(), absl::StrCat(getpid()));
    std::erase_if(children, spare);
    if (children.empty()) return found;
    for (const pid_t child : children) kill(child, SIGKILL);
    for (const pid_t child : children) waitpid(child, nullptr, __WALL);
  }
}

void SignalChildrenOf(pid_t parent, int signal) {
  if (parent != getpid() && !std::ranges::contains(Descendants(), parent))
    return;
  for (const pid_t child : Children(parent, absl::StrCat(parent)))
    kill(child, signal);
}

uint64_t DescendantMemory() {
  uint64_t bytes = 0;
  for (const pid_t pid : Descendants()) {
    const std::string use =
        ReadFile(absl::StrCat("/proc/", pid, "/smaps_rollup")).value_or("");
    if (const size_t at = use.find("\nPss:"); at != std::string::npos) {
      bytes += std::strtoull(use.c_str() + at + 5, nullptr, 10) * 1024;
    }
  }
  return bytes;
}

}  // namespace reprise
