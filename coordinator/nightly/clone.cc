#include "coordinator/nightly/clone.h"

#include <re2/re2.h>

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/cache.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/object_store.h"
#include "common/git/transfer.h"
#include "common/process/limited.h"
#include "coordinator/nightly/repositories.h"

namespace reprise {
namespace {

constexpr double kGitSeconds = 3600;
constexpr int kMaxSubmodules = 200;

std::vector<absl::string_view> Records(absl::string_view text) {
  return absl::StrSplit(text, absl::ByChar('\0'), absl::SkipEmpty());
}

// From `git config -z --list` on a .gitmodules.
std::map<std::string, std::string> UrlsByPath(const std::string& config) {
  std::map<std::string, std::string> values;
  for (const absl::string_view record : Records(config)) {
    values.insert(std::pair<std::string, std::string>(
        absl::StrSplit(record, absl::MaxSplits('\n', 1))));
  }
  std::map<std::string, std::string> urls;
  for (const auto& [key, path] : values) {
    absl::string_view section = key;
    if (!absl::ConsumeSuffix(&section, ".path")) continue;
    if (const auto url = values.find(absl::StrCat(section, ".url"));
        url != values.end()) {
      urls[path] = url->second;
    }
  }
  return urls;
}

}  // namespace

absl::StatusOr<Clone> Clone::Open(const Path& data, const std::string& key,
                                  std::stop_token stop) {
  Path entry = CacheEntry(data, "clone", key);
  ASSIGN_OR_RETURN(Fd in_use, ShareCacheEntry(entry));
  Clone clone(std::move(entry), std::move(in_use), std::move(stop));
  RETURN_IF_ERROR(MakePrivateFolder(clone.root()));
  for (const std::string& name : ListFolder(clone.root())) {
    if (name != ".git") RETURN_IF_ERROR(RemoveAll(clone.root() / name));
  }
  return clone;
}

absl::StatusOr<std::string> Clone::Git(const Path& folder,
                                       std::vector<std::string> arguments,
                                       absl::string_view input) const {
  Command command{{"git", "--git-dir=" + folder.string()},
                  root(),
                  WithoutGitLocation(CurrentEnvironment())};
  command.environment["GIT_TERMINAL_PROMPT"] = "0";
  command.environment["GIT_ALLOW_PROTOCOL"] = "https:http:ssh:git:file";
  command.environment["LC_ALL"] = "C";
  // The check of objects keeps out trees with names such as ".." and ".git".
  // Slips that old histories have are harmless.
  for (const char* setting :
       {"core.hooksPath=/dev/null", "core.fsmonitor=false",
        "gc.autoDetach=false", "fetch.fsckObjects=true",
        "fetch.fsck.zeroPaddedFilemode=ignore", "fetch.fsck.badTimezone=ignore",
        "fetch.fsck.badDate=ignore", "fetch.fsck.badEmail=ignore",
        "fetch.fsck.missingEmail=ignore",
        "fetch.fsck.missingSpaceBeforeDate=ignore",
        "fetch.fsck.missingSpaceBeforeEmail=ignore",
        "fetch.fsck.missingNameBeforeEmail=ignore",
        "fetch.fsck.missingTaggerEntry=ignore"}) {
    command.arguments.insert(command.arguments.end(), {"-c", setting});
  }
  std::ranges::move(arguments, std::back_inserter(command.arguments));
  ASSIGN_OR_RETURN(Finished done,
                   RunLimited(command, input, kGitSeconds, stop_));
  if (done.status == 0) return std::move(done.out);
  return absl::UnavailableError(
      Abridge(absl::StripAsciiWhitespace(done.err), 2'000));
}

absl::Status Clone::FetchInto(const Remote& remote, bool default_branch) const {
  std::vector<std::string> fetch = {"fetch",
                                    "--quiet",
                                    "--prune",
                                    "--no-recurse-submodules",
                                    "--end-of-options",
                                    remote.url,
                                    "+refs/heads/*:refs/remotes/origin/*",
                                    "+refs/tags/*:refs/tags/*"};
  if (default_branch) fetch.emplace_back("+HEAD:refs/default");
  absl::Status status;
  for (const double pause : {0, 1, 5}) {
    RETURN_IF_ERROR(Pause(pause, stop_));
    // A kill leaves locks, and a full disk broken objects.
    if (RE2::PartialMatch(std::string(status.message()),
                          R"(\.lock|corrupt|bad object|is empty|bad config)")) {
      RETURN_IF_ERROR(RemoveAll(remote.git));
    }
    RETURN_IF_ERROR(MakePrivateFolder(remote.git));
    status = Git(remote.git, {"--work-tree=.", "init", "--quiet",
                              "--template=", "--object-format=sha1"})
                 .status();
    if (status.ok()) status = Git(remote.git, fetch).status();
    if (!absl::IsUnavailable(status)) break;
  }
  if (status.ok() || absl::IsCancelled(status)) return status;
  return Problem("cannot fetch " + remote.url, status.message(),
                 "check that `git ls-remote` reaches it from the coordinator's "
                 "account, with no prompt");
}

absl::Status Clone::Fetch(const std::string& url, bool default_branch) {
  return FetchInto({git(), url}, default_branch);
}

absl::Status Clone::FetchParts(const std::string& url,
                               const std::string& commit,
                               const std::vector<std::string>& allowed) {
  int budget = kMaxSubmodules;
  return FetchBelow({git(), url}, commit, allowed, budget);
}

absl::Status Clone::FetchLargeFiles(const Remote& remote,
                                    const std::string& commit) const {
  if (!Git(remote.git,
           {"grep", "-qF", "filter=lfs", commit, "--", ":(top)*.gitattributes"})
           .ok()) {
    return absl::OkStatus();
  }
  const std::string what = "cannot fetch the Git LFS files of " + remote.url;
  if (!FindProgram("git-lfs", GetEnv("PATH"), "/")) {
    return Problem(what, "the coordinator has no git-lfs", "install it there");
  }
  // Git LFS would take another server from a .lfsconfig in either of these.
  RETURN_IF_ERROR(RemoveAll(remote.git / "index"));
  RETURN_IF_ERROR(ReplaceFile(remote.git / "HEAD", "ref: refs/heads/none\n"));
  const std::string url =
      (absl::StartsWith(remote.url, "/") ? "file://" : "") + remote.url;
  absl::Status status = Git(remote.git, {"-c", "remote.origin.url=" + url,
                                         "lfs", "fetch", "origin", commit})
                            .status();
  if (!absl::IsUnavailable(status)) return status;
  return Problem(what, status.message(),
                 "check that `git lfs fetch` works from the coordinator's "
                 "account, with no prompt");
}

absl::Status Clone::FetchBelow(const Remote& parent, const std::string& commit,
                               const std::vector<std::string>& allowed,
                               int& budget) const {
  RETURN_IF_ERROR(FetchLargeFiles(parent, commit));
  const auto config = Git(parent.git, {"config", "-z", "--list", "--blob",
                                       commit + ":.gitmodules"});
  if (absl::IsUnavailable(config.status())) return absl::OkStatus();
  RETURN_IF_ERROR(config.status());
  const std::map<std::string, std::string> urls = UrlsByPath(*config);
  ASSIGN_OR_RETURN(const std::string tree,
                   Git(parent.git, {"ls-tree", "-rz", "--full-tree", commit}));
  for (absl::string_view entry : Records(tree)) {
    if (!absl::ConsumePrefix(&entry, "160000 commit ")) continue;
    const auto [link, path] = std::pair<std::string, std::string>(
        absl::StrSplit(entry, absl::MaxSplits('\t', 1)));
    if (!urls.contains(path)) continue;
    const Remote inner{parent.git / "modules" / path,
                       ResolveSubmodule(parent.url, urls.at(path))};
    RETURN_IF_ERROR(CheckRepository(inner.url));
    if (!AnyCovers(allowed, inner.url) || --budget < 0) {
      return Problem(
          "cannot fetch the submodule " + path,
          budget < 0 ? "the limit is 200 submodules"
                     : "the schedule may not fetch " + inner.url,
          "the coordinator's owner can allow it, with --repository for a token "
          "or --submodules for a schedule");
    }
    const std::vector<std::string> is_here = {"cat-file", "-e", link};
    if (!Git(inner.git, is_here).ok()) RETURN_IF_ERROR(FetchInto(inner, false));
    // No branch may lead to it any more. If this fails too, the client says so.
    if (!Git(inner.git, is_here).ok()) {
      Git(inner.git, {"fetch", "--quiet", "--no-recurse-submodules",
                      "--end-of-options", inner.url, link})
          .IgnoreError();
    }
    RETURN_IF_ERROR(FetchBelow(inner, link, allowed, budget));
  }
  return absl::OkStatus();
}

std::string Clone::Find(const std::string& revision) const {
  return std::string(absl::StripAsciiWhitespace(
      Git(git(), {"rev-parse", "--verify", "--quiet", "--end-of-options",
                  revision + "^{commit}"})
          .value_or("")));
}

absl::StatusOr<std::string> Clone::Resolve(const std::string& name) const {
  std::string commit =
      Find(name.empty() ? "refs/default" : "refs/remotes/origin/" + name);
  if (commit.empty() && !name.empty()) commit = Find(name);
  if (!commit.empty()) return commit;
  return Problem("the repository has no branch or tag " + name, "",
                 "remove the schedule, and add it with another");
}

std::vector<std::string> Clone::Range(const std::string& good,
                                      const std::string& bad) const {
  const std::string listed =
      Git(git(), {"rev-list", "--max-count=2000", good + ".." + bad})
          .value_or("");
  std::vector<std::string> commits =
      absl::StrSplit(listed, '\n', absl::SkipEmpty());
  commits.push_back(good);
  return commits;
}

std::string Clone::MergeBase(const std::string& one,
                             const std::string& other) const {
  return std::string(absl::StripAsciiWhitespace(
      Git(git(), {"merge-base", one, other}).value_or("")));
}

absl::StatusOr<std::optional<std::string>> Clone::Read(
    const std::string& commit, const std::string& path) const {
  // It follows only links that stay within the tree.
  ASSIGN_OR_RETURN(
      const std::string found,
      Git(git(), {"cat-file", "--batch-check", "--follow-symlinks"},
          absl::StrCat(commit, ":", path, "\n")));
  if (absl::EndsWith(found, " missing\n")) return std::nullopt;
  std::string blob;
  uint64_t bytes = 0;
  const bool is_file =
      RE2::FullMatch(found, R"(([0-9a-f]{40}) blob (\d+)\n)", &blob, &bytes);
  if (!is_file || bytes > kMaxUserFileBytes) {
    return Problem("cannot read " + path,
                   is_file ? "it is past the limit of 10 MiB"
                           : "it is no file of the repository",
                   "mend it on the branch");
  }
  ASSIGN_OR_RETURN(std::string content, Git(git(), {"cat-file", "blob", blob}));
  return content;
}

absl::Status Clone::Place(const std::string& name,
                          absl::string_view content) const {
  return ReplaceFile(root() / name, content);
}

absl::Status Clone::CheckOut(const std::string& commit) const {
  ASSIGN_OR_RETURN(const std::string tree,
                   Git(git(), {"ls-tree", "-rlz", "--full-tree", commit}));
  static const RE2 kFile(R"((?s)100\d+ blob (\w+) +(\d+)\t(.*))", RE2::Latin1);
  std::string entries;
  uint64_t total = 0;
  for (const absl::string_view entry : Records(tree)) {
    std::string blob;
    std::string path;
    uint64_t bytes = 0;
    if (!RE2::FullMatch(std::string(entry), kFile, &blob, &bytes, &path) ||
        bytes > kMaxUserFileBytes || path == "reprise.toml" ||
        absl::EndsWith(path, ".gitattributes")) {
      continue;
    }
    total += bytes;
    absl::StrAppend(&entries, "100644 ", blob, "\t", path,
                    std::string(1, '\0'));
  }
  if (total > kMaxTreeBytes) return TreeTooLarge();
  RETURN_IF_ERROR(ReplaceFile(git() / "HEAD", commit + "\n"));
  for (const char* name : {"index", "index.lock"})
    RETURN_IF_ERROR(RemoveAll(git() / name));
  RETURN_IF_ERROR(
      Git(git(), {"update-index", "-z", "--index-info"}, entries).status());
  return Git(git(), {"--work-tree=.", "checkout-index", "--all"}).status();
}

}  // namespace reprise
