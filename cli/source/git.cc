#include "cli/source/git.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/transfer.h"

namespace reprise {

std::string ProjectOfUrl(const std::string& url) {
  std::string host;
  std::string path;
  if (!RE2::FullMatch(url, R"(\w+://(?:.*@)?([^/:]*)(?::\d*)?/([^?#]*).*)",
                      &host, &path) &&
      !RE2::FullMatch(url, R"((?:[^/]*@)?([^/:]+):/?(.*))", &host, &path)) {
    return "";
  }
  return absl::StrCat(host, "/",
                      absl::StripSuffix(absl::StripSuffix(path, "/"), ".git"));
}

namespace {

std::string Short(const Oid& commit) { return Hex(commit).substr(0, 7); }

absl::Status NoCommit(const UserRepository& repository, const std::string& name,
                      const std::string& flag) {
  const std::string other = "name a commit that is here with " + flag;
  if (repository.shallow()) {
    return Problem(
        "cannot find the commit " + name,
        "this is a shallow clone, and it may lie beyond its depth or branches",
        "fetch more with git fetch --deepen=50, or " + other);
  }
  return Problem("cannot find the commit " + name,
                 "no branch, tag or commit here has that name",
                 "run git fetch, or " + other);
}

absl::StatusOr<std::string> DefaultBranch(const UserRepository& repository) {
  const std::vector<std::string> patterns = {
      "refs/remotes/origin/HEAD", "refs/remotes/*/HEAD",
      "refs/heads/main",          "refs/heads/master",
      "refs/remotes/origin/main", "refs/remotes/origin/master"};
  std::vector<std::string> arguments = {
      "for-each-ref",
      "--format=%(refname) "
      "%(if)%(symref)%(then)%(symref:short)%(else)%(refname:short)%(end)"};
  arguments.append_range(patterns);
  ASSIGN_OR_RETURN(const std::string refs, repository.Git(arguments));
  for (const std::string& pattern : patterns) {
    for (const absl::string_view line : absl::StrSplit(refs, '\n')) {
      const std::pair<std::string, std::string> ref = absl::StrSplit(line, ' ');
      if (fnmatch(pattern.c_str(), ref.first.c_str(), 0) == 0)
        return ref.second;
    }
  }
  return Problem(
      "cannot tell what to compare with",
      absl::StrCat(
          "there is no default branch of a remote, and no main or master",
          repository.shallow() ? ", in this shallow clone" : ""),
      "fetch that branch, or name the base with --base");
}

}  // namespace

std::string Hex(const Oid& oid) { return absl::BytesToHexString(oid); }

absl::StatusOr<UserRepository> UserRepository::Find(const Path& directory,
                                                    Environment environment) {
  ASSIGN_OR_RETURN(
      const Finished found,
      RunTool({{"git", "rev-parse", "--path-format=absolute", "--show-toplevel",
                "--show-prefix", "--git-dir", "--git-common-dir", "--git-path",
                "index", "--git-path", "objects", "--is-shallow-repository",
                "--show-object-format"},
               directory,
               environment}));
  const std::vector<std::string> lines = absl::StrSplit(found.out, '\n');
  if (found.status != 0 || lines.size() != 9) {
    return Problem("cannot use " + directory.string() + " as a git repository",
                   found.status != 0
                       ? found.err
                       : "git is older than 2.31, or a path has a newline",
                   "run reprise inside a git checkout of the project");
  }
  if (lines[7] != "sha1") {
    return Problem(
        "cannot read " + lines[0], "it is a " + lines[7] + " repository",
        "make a SHA-1 copy with git fast-export and git fast-import");
  }
  UserRepository repository;
  repository.root_ = lines[0];
  repository.prefix_ = std::string(absl::StripSuffix(lines[1], "/"));
  repository.git_folder_ = lines[2];
  repository.project_ = ValidUtf8(absl::StripSuffix(lines[3], "/.git"));
  repository.index_ = lines[4];
  repository.objects_ = lines[5];
  repository.shallow_ = lines[6] == "true";
  repository.environment_ = WithoutGitLocation(std::move(environment));
  repository.environment_["GIT_OPTIONAL_LOCKS"] = "0";
  repository.options_ = {"git", "--git-dir=" + lines[2],
                         "--work-tree=" + lines[0]};
  for (const char* setting :
       {"core.splitIndex=false", "core.safecrlf=false",
        "core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false",
        "fetch.writeCommitGraph=false", "core.fsync=none"}) {
    repository.options_.insert(repository.options_.end(), {"-c", setting});
  }
  repository.ReadRemotes();
  return repository;
}

void UserRepository::ReadRemotes() {
  const auto entries = GitList(
      {"config", "-z", "--get-regexp",
       R"(^(remote\.origin\.url|remote\..*\.promisor|extensions\.partialclone)$)"});
  for (const std::string& entry :
       entries.value_or(std::vector<std::string>())) {
    absl::string_view url = entry;
    if (!absl::ConsumePrefix(&url, "remote.origin.url\n")) {
      partial_ = true;
    } else if (const std::string project = ProjectOfUrl(std::string(url));
               !project.empty()) {
      project_ = ValidUtf8(project);
    }
  }
}

void UserRepository::Divert(const Path& store, const Path& index) {
  environment_["GIT_OBJECT_DIRECTORY"] = store / "objects";
  environment_["GIT_INDEX_FILE"] = index;
  // Git LFS finds the content that the user has beside these objects, and puts
  // what it makes or downloads into its storage.
  environment_["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = objects_;
  options_.insert(options_.end(),
                  {"-c", "lfs.storage=" + (store / "lfs").string()});
}

absl::StatusOr<std::string> UserRepository::Git(
    const std::vector<std::string>& arguments, absl::string_view input) const {
  Command command{options_, root_, environment_};
  command.arguments.append_range(arguments);
  ASSIGN_OR_RETURN(Finished git, RunTool(command, input));
  if (git.status != 0) {
    return Problem(absl::StrCat("`git ", ShellLine(arguments), "` failed in ",
                                root_.string()),
                   git.err, "mend what git reports");
  }
  if (absl::EndsWith(git.out, "\n")) git.out.pop_back();
  return std::move(git.out);
}

absl::StatusOr<std::vector<std::string>> UserRepository::GitList(
    const std::vector<std::string>& arguments, absl::string_view input) const {
  ASSIGN_OR_RETURN(const std::string out, Git(arguments, input));
  std::vector<std::string> records = absl::StrSplit(out, absl::ByChar('\0'));
  records.pop_back();
  return records;
}

std::optional<Oid> UserRepository::Resolve(const std::string& name) const {
  const auto hex = Git({"rev-parse", "--verify", "--quiet", "--end-of-options",
                        name + "^{commit}"});
  if (!hex.ok() || hex->size() != 2 * kOidSize) return std::nullopt;
  return absl::HexStringToBytes(*hex);
}

absl::StatusOr<Revision> FindRevision(const UserRepository& repository,
                                      const std::string& name,
                                      const std::string& flag) {
  const std::optional<Oid> commit = repository.Resolve(name);
  if (!commit) return NoCommit(repository, name, flag);
  const bool is_id = name.size() > 3 && absl::StartsWith(Hex(*commit), name);
  return Revision{
      *commit, is_id ? Short(*commit) : ValidUtf8(name) + " " + Short(*commit)};
}

absl::StatusOr<Revision> FindBase(const UserRepository& repository,
                                  std::string name, const Oid& head) {
  if (name.empty()) {
    ASSIGN_OR_RETURN(name, DefaultBranch(repository));
  }
  ASSIGN_OR_RETURN(Revision named, FindRevision(repository, name, "--base"));
  const auto hex = repository.Git({"merge-base", Hex(named.commit), Hex(head)});
  if (!hex.ok()) {
    return Problem(
        "cannot find where head and " + name + " part",
        repository.shallow() ? "this is a shallow clone, and the merge base "
                               "lies beyond its depth"
                             : "they have no commit in common",
        repository.shallow()
            ? "git fetch --deepen=50, or name another base with --base"
            : "name another base with --base");
  }
  const Oid commit = absl::HexStringToBytes(*hex);
  if (commit == named.commit) return named;
  return Revision{commit, absl::StrCat(Short(commit), " (merge base with ",
                                       ValidUtf8(name), ")")};
}

}  // namespace reprise
