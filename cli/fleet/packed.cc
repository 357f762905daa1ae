#include "cli/fleet/packed.h"

#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/process/bundle.h"
#include "common/process/process.h"

namespace reprise {
namespace {

absl::StatusOr<std::string> Filter(const Command& command,
                                   absl::string_view input) {
  ASSIGN_OR_RETURN(Finished done, RunTool(command, input));
  if (done.status == 0) return std::move(done.out);
  return Problem("cannot pack the program", done.err, "");
}

absl::StatusOr<std::string> Pack() {
  ASSIGN_OR_RETURN(const TempFolder links,
                   TempFolder::Make(SystemTempFolder(), "reprise-bundle-"));
  for (const auto& [name, path] : BundleFiles()) {
    if (symlink(path.c_str(), (links.path() / name).c_str()) != 0)
      return SystemError("write in " + links.path().string());
  }
  ASSIGN_OR_RETURN(const std::string archive,
                   Filter({{"tar", "-chf", "-", "."}, links.path()}, ""));
  return Filter({{"gzip", "-1"}}, archive);
}

}  // namespace

// Reading the files would add a tenth of a second to each sweep.
const std::string& BundleKey() {
  static const std::string key = [] {
    std::string facts;
    for (const auto& [name, path] : BundleFiles()) {
      struct stat info{};
      stat(path.c_str(), &info);
      absl::StrAppend(&facts, name, " ", info.st_size, " ", info.st_ino, " ",
                      info.st_mtim.tv_sec, ".", info.st_mtim.tv_nsec, "\n");
    }
    return KeyOf({facts});
  }();
  return key;
}

const absl::StatusOr<std::string>& PackedBundle() {
  static const absl::StatusOr<std::string> packed = Pack();
  return packed;
}

}  // namespace reprise
