#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "common/base/fd.h"
#include "common/base/files.h"

namespace reprise {

// The version of Landlock that this kernel offers; 0 for none.
int LandlockVersion();

struct Grants {
  std::vector<Path> read;
  std::vector<Path> write;
  // Folders of which only the names can be read.
  std::vector<Path> list;
  // Folders that a grant on a folder above them does not open.
  std::vector<Path> hidden;
};

// A Landlock ruleset that allows the system's programs and libraries, the
// folders of PATH, `grants`, and nothing else. Where the kernel can, it also
// stops signals and connections to the local sockets of other processes.
absl::StatusOr<Fd> MakeSandbox(const Grants& grants);

// Confines this process and all that it starts. It only makes system calls.
bool EnterSandbox(int ruleset);

}  // namespace reprise
