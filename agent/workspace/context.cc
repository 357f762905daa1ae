#include "agent/workspace/context.h"

#include <pwd.h>

#include "absl/strings/match.h"
#include "agent/workspace/scratch.h"
#include "common/git/transfer.h"

namespace reprise {

std::string Context::TreeName() const {
  const std::string name = Path(execution.checkout()).filename();
  return name.empty() || name == "." || name == ".." ? "tree" : name;
}

Environment Context::BaseEnvironment(const Path& home) const {
  const Environment own = WithoutGitLocation(CurrentEnvironment());
  Environment environment;
  if (config.local()) {
    environment = own;
    std::erase_if(environment, [](const auto& entry) {
      return absl::StartsWith(entry.first, "REPRISE_") ||
             entry.first == "PYTHONDONTWRITEBYTECODE";
    });
    return environment;
  }
  environment = {{"HOME", home},
                 {"LANG", "C.UTF-8"},
                 {"PATH", "/usr/local/bin:/usr/bin:/bin"}};
  std::vector<std::string> names = {"LOGNAME", "PATH", "USER"};
  names.insert(names.end(), config.pass_environment().begin(),
               config.pass_environment().end());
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

absl::StatusOr<Fd> Context::Sandbox(Grants grants) const {
  if (!config.confined()) return Fd();
  grants.read.insert(grants.read.end(), {support, store.folder()});
  grants.read.insert(grants.read.end(), config.allow_read().begin(),
                     config.allow_read().end());
  grants.write.insert(grants.write.end(), config.allow_write().begin(),
                      config.allow_write().end());
  grants.hidden = {config.data(), GetEnv("HOME"), ScratchRootPath()};
  grants.hidden.insert(grants.hidden.end(), config.hidden().begin(),
                       config.hidden().end());
  if (const passwd* user = getpwuid(getuid()))
    grants.hidden.emplace_back(user->pw_dir);
  return MakeSandbox(grants);
}

}  // namespace reprise
