#include "agent/workspace/context.h"

#include <pwd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "agent/workspace/scratch.h"
#include "agent/workspace/toolchains.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/transfer.h"

namespace reprise {
namespace {

// Shorter values, such as "1" or "true", stand all over any output.
constexpr size_t kShortestSecret = 6;

}  // namespace

bool IsOpened(const pb::SlotConfig& config, const Path& path) {
  const auto holds = [&](const std::string& folder) {
    return IsWithin(path.string(), folder);
  };
  return std::ranges::any_of(config.allow_read(), holds) ||
         std::ranges::any_of(config.allow_write(), holds);
}

std::string Context::TreeName() const {
  std::string name = Path(execution.checkout()).filename();
  std::ranges::replace(name, '[', '_');  // pytest takes it for a test's case.
  return name.empty() || name == "." || name == ".." ? "tree" : name;
}

Environment Context::BaseEnvironment(const Path& home) const {
  const Environment own = WithoutGitLocation(CurrentEnvironment());
  Environment environment;
  if (config.local()) {
    environment = own;
    std::erase_if(environment, [](const auto& entry) {
      return absl::StartsWith(entry.first, "REPRISE_") ||
             entry.first == "PYTHONDONTWRITEBYTECODE" ||
             // With these, one tree would run what was built from another.
             entry.first == "CARGO_TARGET_DIR" ||
             entry.first == "CARGO_BUILD_TARGET_DIR" ||
             entry.first == "CARGO_BUILD_BUILD_DIR";
    });
    return environment;
  }
  environment = {{"HOME", home},
                 {"LANG", "C.UTF-8"},
                 {"PATH", "/usr/local/bin:/usr/bin:/bin"}};
  if (const Path rustup = RustupHome(); IsFolder(rustup))
    environment["RUSTUP_HOME"] = rustup;
  std::vector<std::string> names = {"JAVA_HOME", "LOGNAME", "PATH", "USER"};
  names.append_range(config.pass_environment());
  for (const std::string& name : names) {
    if (own.contains(name)) environment[name] = own.at(name);
  }
  return environment;
}

void Context::AddNamedVariables(Environment& environment) const {
  for (const pb::Variable& variable : execution.environment()) {
    environment[variable.name()] = variable.value();
  }
}

std::string Context::Redact(absl::string_view text) const {
  std::vector<std::pair<std::string, std::string>> secrets;
  for (const pb::Variable& variable : execution.environment()) {
    if (variable.value().size() < kShortestSecret) continue;
    secrets.emplace_back(variable.value(), "$" + ValidUtf8(variable.name()));
  }
  return absl::StrReplaceAll(text, secrets);
}

absl::Status Context::CheckBlame(int exit_status,
                                 absl::string_view output) const {
  RETURN_IF_ERROR(supervisor.CheckOutsideKill(exit_status));
  // The process may have removed what it could not finish writing.
  const bool ran_out = absl::StrContains(output, "o space left on device") ||
                       absl::StrContains(output, "isk quota exceeded");
  RETURN_IF_ERROR(CheckDiskSpace(scratch, ran_out));
  return CheckDiskSpace(config.data(), ran_out);
}

absl::StatusOr<Fd> Context::Sandbox(Grants grants) const {
  if (!config.confined()) return Fd();
  grants.read.insert(grants.read.end(), {support, store.folder()});
  grants.read.append_range(ToolchainFolders());
  grants.read.append_range(config.allow_read());
  grants.write.append_range(config.allow_write());
  grants.hidden = {GetEnv("HOME"), ScratchRootPath()};
  if (const passwd* user = getpwuid(getuid()))
    grants.hidden.emplace_back(user->pw_dir);
  std::erase_if(grants.hidden,
                [&](const Path& path) { return IsOpened(config, path); });
  grants.hidden.emplace_back(config.data());
  grants.hidden.append_range(config.hidden());
  return MakeSandbox(grants);
}

}  // namespace reprise
