#include "common/process/bundle.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "absl/strings/str_cat.h"
#include "common/base/cache.h"
#include "common/process/process.h"

namespace reprise {
namespace {

// The folder of the bundle that this process runs from, or else nothing.
const Path& OwnBundle() {
  static const Path folder = [] {
    // The kernel has loaded no loader if the loader is what it started.
    if (getauxval(AT_BASE) != 0) return Path();
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored)
        .parent_path();
  }();
  return folder;
}

}  // namespace

Path ThisProgram() {
  return OwnBundle().empty() ? "/proc/self/exe" : OwnBundle() / "reprise";
}

std::map<std::string, Path> BundleFiles() {
  using Files = std::map<std::string, Path>;
  Files files;
  if (!OwnBundle().empty()) {
    for (const std::string& name : ListFolder(OwnBundle()))
      files[name] = OwnBundle() / name;
    files.erase("reprise");
    return files;
  }
  files["program"] = absl::StrCat("/proc/", getpid(), "/exe");
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* found) {
        const Path path = library->dlpi_name;
        const bool is_loader = library->dlpi_addr == getauxval(AT_BASE);
        if (path.has_parent_path()) {
          (*static_cast<Files*>(
              found))[is_loader ? "reprise-loader" : path.filename().string()] =
              std::filesystem::absolute(path);
        }
        return 0;
      },
      &files);
  return files;
}

std::string Platform() {
  utsname names{};
  uname(&names);
  return absl::StrCat(names.sysname, " ", names.machine);
}

Fd HoldBundle() {
  if (OwnBundle().empty() || !Exists(OwnBundle().string() + ".lock")) return {};
  return ShareCacheEntry(OwnBundle()).value_or(Fd());
}

}  // namespace reprise
