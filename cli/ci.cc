#include "cli/ci.h"

#include <fcntl.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/output.h"
#include "common/process/process.h"
#include "common/report/ci_formats.h"

namespace reprise {
namespace {

using Names = std::vector<std::string>;

bool OnGitLab() { return GetEnv("GITLAB_CI") == "true"; }

// A text in the event that started the workflow; empty if it has none.
std::string FromEvent(const Names& keys) {
  google::protobuf::Value event;
  std::ignore = google::protobuf::util::JsonStringToMessage(
      ReadFile(GetEnv("GITHUB_EVENT_PATH")).value_or("{}"), &event);
  const google::protobuf::Value* value = &event;
  for (const std::string& key : keys) {
    const auto& fields = value->struct_value().fields();
    if (!fields.contains(key)) return "";
    value = &fields.at(key);
  }
  return value->string_value();
}

// The first name that is here; else the first, for the error to name it.
std::string FirstKnown(const UserRepository& repository, Names names) {
  std::erase_if(names, [](const std::string& name) {
    return name == "origin/" ||
           name.find_first_not_of('0') == std::string::npos;
  });
  for (const std::string& name : names) {
    if (repository.Resolve(name)) return name;
  }
  return names.empty() ? "" : names.front();
}

}  // namespace

bool OnGitHub() { return GetEnv("GITHUB_ACTIONS") == "true"; }

std::string MergeRequestBase(const UserRepository& repository) {
  if (const std::string branch = GetEnv("GITHUB_BASE_REF"); !branch.empty()) {
    Names names = {"origin/" + branch};
    // GitHub's trial merge has the base as its first parent, even in a clone of
    // depth 2.
    if (GetEnv("GITHUB_REF").ends_with("/merge") &&
        repository.Resolve(GetEnv("GITHUB_SHA") + "^2")) {
      names.push_back(GetEnv("GITHUB_SHA") + "^1");
    }
    names.push_back(branch);
    return FirstKnown(repository, names);
  }
  if (GetEnv("GITHUB_EVENT_NAME") == "merge_group")
    return FromEvent({"merge_group", "base_sha"});
  // The first is set only where head is a trial merge, and the second would
  // then count the target's own commits as part of the change.
  const std::string branch = GetEnv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME");
  return FirstKnown(repository, {GetEnv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"),
                                 GetEnv("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
                                 "origin/" + branch, branch});
}

std::string PushBase(const UserRepository& repository) {
  const bool github = OnGitHub();
  const std::string commit = GetEnv(github ? "GITHUB_SHA" : "CI_COMMIT_SHA");
  // The job may have made or cloned other repositories than its own.
  if (!commit.empty() && !repository.Resolve(commit)) return "";
  const std::string trunk = github ? FromEvent({"repository", "default_branch"})
                                   : GetEnv("CI_DEFAULT_BRANCH");
  if (trunk.empty()) return "";
  if (trunk != GetEnv(github ? "GITHUB_REF_NAME" : "CI_COMMIT_BRANCH"))
    return FirstKnown(repository, {"origin/" + trunk, trunk});
  return FirstKnown(repository, {github ? FromEvent({"before"})
                                        : GetEnv("CI_COMMIT_BEFORE_SHA")});
}

void TellGitHub(const pb::Report& report) {
  if (!OnGitHub()) return;
  // The runner reads both streams, and stdout may be for another program.
  WriteAll(STDERR_FILENO, ToAnnotations(report)).IgnoreError();
  const std::string path = GetEnv("GITHUB_STEP_SUMMARY");
  if (path.empty()) return;
  const Fd file(
      open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644));
  if (!file.valid() || !WriteAll(file.get(), ToMarkdown(report) + "\n").ok())
    PrintNotice(SystemError("write the step summary " + path).message());
}

void StopWithCiJob() {
  if (!OnGitHub() && !OnGitLab()) return;
  std::thread([parent = getppid()] {
    while (getppid() == parent)
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    kill(getpid(), SIGTERM);
  }).detach();
}

}  // namespace reprise
