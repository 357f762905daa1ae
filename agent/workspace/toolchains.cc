#include "agent/workspace/toolchains.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "common/base/cache.h"
#include "common/base/digest.h"
#include "common/base/status.h"

namespace reprise {
namespace {

// A folder beside a program's `bin`, and what shows it to be the toolchain's
// own. The folder above `bin` may be one such as ~/.local, which holds more.
struct Installation {
  const char* program;
  const char* mark;
  const char* folder;
};
constexpr Installation kInstallations[] = {
    {"go", "src/runtime", ""},
    {"java", "lib/modules", ""},
    {"mvn", "bin/m2.conf", ""},
    {"node", "lib/node_modules", "lib/node_modules"},
    {"python3", "bin/python3-config", "lib"},
    {"python3", "pyvenv.cfg", ""},
    {"rustc", "lib/rustlib", "lib"},
    {"cmake", "conda-meta", ""},
    {"node", "conda-meta", ""},
    {"python3", "conda-meta", ""},
    {"rustc", "conda-meta", ""},
};

Path RealPath(const std::string& program, absl::string_view search) {
  std::error_code ignored;
  return canonical(FindProgram(program, search, "/").value_or(""), ignored);
}

std::string Stamp(const Path& file) {
  struct stat info{};
  stat(file.c_str(), &info);
  return absl::StrCat(file.string(), " ", info.st_size, " ", info.st_mtime,
                      "\n");
}

}  // namespace

Path RustupHome() {
  const std::string named = GetEnv("RUSTUP_HOME");
  return named.empty() ? Path(GetEnv("HOME")) / ".rustup" : Path(named);
}

const std::vector<Path>& ToolchainFolders() {
  static const std::vector<Path> kFolders = [] {
    std::vector<Path> folders = {RustupHome()};
    for (const auto& [program, mark, folder] : kInstallations) {
      // A virtual environment's Python is a link to another installation's.
      for (const Path& file :
           {FindProgram(program, GetEnv("PATH"), "/").value_or(""),
            RealPath(program, GetEnv("PATH"))}) {
        const Path prefix = file.parent_path().parent_path();
        if (prefix.has_relative_path() && Exists(prefix / mark))
          folders.push_back(prefix / folder);
      }
    }
    return folders;
  }();
  return kFolders;
}

std::string ToolchainKey(const std::vector<std::string>& programs,
                         const Environment& environment) {
  static const RE2 kSteers(
      "GO[A-Z0-9]+|(CGO|CARGO|CMAKE|PKG_CONFIG)_.*|RUST.*|CC|CXX|"
      "(C|CPP|CXX|LD)FLAGS|CPATH|LIBRARY_PATH");
  std::string text;
  for (const auto& [name, value] : environment) {
    if (RE2::FullMatch(name, kSteers))
      absl::StrAppend(&text, name, "=", value, "\n");
  }
  const auto search = environment.find("PATH");
  for (const std::string& program : programs) {
    text += Stamp(
        RealPath(program, search == environment.end() ? "" : search->second));
    if (program != "rustc") continue;
    // What PATH has may be only rustup's stand-in.
    const Path rustup = RustupHome();
    text += ReadFile(rustup / "settings.toml").value_or("");
    for (const std::string& name : ListFolder(rustup / "toolchains"))
      text += Stamp(rustup / "toolchains" / name / "bin/rustc");
  }
  return KeyOf({text});
}

absl::StatusOr<Downloads> OpenDownloads(const Context& context) {
  if (context.config.local()) return Downloads{};
  const Path entry = CacheEntry(
      context.config.data(), "downloads",
      KeyOf({context.execution.project(), context.execution.submitter()}));
  Downloads downloads{.folder = entry / "of"};
  ASSIGN_OR_RETURN(downloads.in_use, ShareCacheEntry(entry));
  RETURN_IF_ERROR(MakePrivateFolder(downloads.folder));
  RETURN_IF_ERROR(ReplaceFile(entry / "ready", ""));
  // Go's build cache goes by content and path, so trees share only the
  // compiled forms of the standard library and of modules.
  for (const char* name : {"CARGO_HOME", "GOCACHE", "GOPATH", "COREPACK_HOME",
                           "YARN_CACHE_FOLDER", "npm_config_cache"}) {
    downloads.variables[name] = downloads.folder / name;
  }
  return downloads;
}

}  // namespace reprise
