#include "agent/runners/command/output_files.h"

#include <glob.h>

#include "absl/strings/str_replace.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

std::vector<Path> Matches(const Path& root, const std::string& pattern) {
  if (Exists(root / pattern)) return {root / pattern};
  const Path escaped = absl::StrReplaceAll(
      root.string(),
      {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
  glob_t found{};
  glob((escaped / pattern).c_str(), 0, nullptr, &found);
  std::vector<Path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

}  // namespace

OutputFiles FindOutputFiles(const Path& root, const pb::Execution& execution) {
  OutputFiles out;
  std::error_code error;
  for (const std::string& pattern : execution.outputs()) {
    bool any = false;
    const auto add = [&](const Path& path) {
      const Path real = fs::canonical(path, error);
      if (!IsWithin(real.string(), root.string()) ||
          !fs::is_regular_file(real, error))
        return;
      out.files[path.lexically_relative(root)] = real;
      any = true;
    };
    for (const Path& path : Matches(root, pattern)) {
      add(path);
      if (!IsWithin(fs::canonical(path, error).string(), root.string()))
        continue;
      for (fs::recursive_directory_iterator it(path, error), end; it != end;
           it.increment(error))
        add(*it);
    }
    if (!any) out.missing = pattern;
  }
  return out;
}

}  // namespace reprise
