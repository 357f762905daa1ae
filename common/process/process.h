#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/fd.h"
#include "common/base/files.h"

namespace reprise {

using Environment = std::map<std::string, std::string>;

Environment CurrentEnvironment();

// Empty if it is not set.
std::string GetEnv(const char* name);

// Removes a variable, and wipes its value from what /proc shows.
void EraseEnv(const char* name);

// As NAME=VALUE.
std::vector<std::string> Assignments(const Environment& environment);

// As exec takes them. They last as long as `strings`.
std::vector<char*> Pointers(const std::vector<std::string>& strings);

// Looks for a program as a shell would, with `search` as its PATH and
// `directory` as its working directory.
std::optional<Path> FindProgram(const std::string& name,
                                absl::string_view search,
                                const Path& directory);

// Runs this very program, even after its file was replaced.
Path ThisProgram();

std::string HostName();

// The CPUs that this process may really use, by affinity and cgroup quota.
unsigned AvailableCpus();

struct Command {
  std::vector<std::string> arguments;
  Path directory = "/";
  Environment environment = CurrentEnvironment();
  // Keeps the terminal's signals away from it.
  bool own_session = false;
};

// Starts a tool on the given descriptors. Pass the result to Reap.
absl::StatusOr<pid_t> Start(const Command& command, int in, int out, int err);

// Waits for a child, and gives its exit status.
int Reap(pid_t pid);

// As a shell gives it: 128 plus the signal for a process that was killed.
int ExitStatus(int wait_status);

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

using Sink = std::function<absl::Status(absl::string_view)>;

// Runs a tool to its end. With a `sink`, its output goes there instead of into
// `out`, and an error from the sink ends the tool.
absl::StatusOr<Finished> RunTool(const Command& command,
                                 absl::string_view input = "",
                                 const Sink& sink = nullptr);

}  // namespace reprise
