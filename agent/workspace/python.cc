#include "agent/workspace/python.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/workspace/scratch.h"
#include "common/base/embedded.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {

EmbeddedFiles PythonSupport();

namespace {

namespace fs = std::filesystem;

constexpr double kDescribeSeconds = 60;

// A submitter may name an interpreter that the agent's owner or root installed,
// but nothing that a run or another user could have put there.
bool IsInstalled(const Path& python, const pb::SlotConfig& config) {
  std::error_code error;
  const Path program = fs::canonical(python, error);
  const Path folder = fs::canonical(python.parent_path(), error);
  if (error ||
      !RE2::FullMatch(python.filename().string(), R"((python|pypy)[\d.]*t?)")) {
    return false;
  }
  std::vector<std::string> writable = {config.data(), "/dev", "/proc",
                                       ScratchRootPath()};
  writable.append_range(config.allow_write());
  for (const Path& start : {program, folder}) {
    for (Path path = start; path != path.root_path();
         path = path.parent_path()) {
      struct stat info{};
      if (stat(path.c_str(), &info) != 0 ||
          (info.st_uid != 0 && info.st_uid != getuid()) ||
          std::ranges::contains(writable, path.string())) {
        return false;
      }
    }
  }
  return true;
}

std::string MinorVersion(const std::string& version) {
  return version.substr(0, version.rfind('.'));
}

}  // namespace

absl::StatusOr<Path> InstallSupport(const Path& data) {
  const EmbeddedFiles files = PythonSupport();
  Path folder = data / "python" /
                KeyOf({absl::StrJoin(files, "", absl::PairFormatter(""))});
  if (!Exists(folder)) RETURN_IF_ERROR(MakePrivateFolder(folder));
  for (const auto& [name, content] : files) {
    if (ReadFile(folder / name).value_or("") != content) {
      RETURN_IF_ERROR(ReplaceFile(folder / name, content));
    }
  }
  return folder;
}

absl::StatusOr<Interpreter> Describe(Supervisor& supervisor,
                                     const Path& support, const Path& python,
                                     Launch launch) {
  launch.program = python;
  launch.arguments = {python, support / "_reprise_describe.py"};
  launch.environment.erase("PYTHONPATH");
  ASSIGN_OR_RETURN(const auto capture, Capture::Open({}));
  ASSIGN_OR_RETURN(
      const auto done,
      supervisor.Complete(std::move(launch), *capture, kDescribeSeconds));
  Interpreter found;
  for (const absl::string_view line : absl::StrSplit(done.output.text, '\n')) {
    const auto [kind, value] = std::pair<std::string, std::string>(
        absl::StrSplit(line, absl::MaxSplits('\t', 1)));
    if (kind == "version") found.version = ValidUtf8(value);
    if (kind == "executable") found.executable = value;
    if (kind == "prefix") found.prefixes.emplace_back(value);
    if (kind == "site") found.sites.emplace_back(value);
    if (kind == "package") found.packages.push_back(ValidUtf8(value));
  }
  if (done.exit && done.exit->wait_status == 0 && !found.executable.empty() &&
      RE2::FullMatch(found.version, R"(3\.\d+\.\d+)"))
    return found;
  return Problem("cannot use " + python.string() + " as Python 3",
                 Abridge(done.output.text, 2'000),
                 "name the project's Python with --python",
                 absl::StatusCode::kFailedPrecondition);
}

absl::StatusOr<Interpreter> ChooseInterpreter(Supervisor& supervisor,
                                              const Path& support,
                                              const pb::SlotConfig& config,
                                              const pb::Execution& execution,
                                              const Environment& environment) {
  const pb::Python& wanted = execution.python();
  Launch launch{.directory = "/", .environment = environment};
  if (config.local()) {
    // A version manager's shim chooses by the working directory.
    if (IsFolder(execution.checkout())) launch.directory = execution.checkout();
    return Describe(supervisor, support, wanted.path(), launch);
  }
  launch.environment = CurrentEnvironment();
  std::vector<std::optional<Path>> candidates;
  if (Path(wanted.path()).is_absolute() && IsInstalled(wanted.path(), config)) {
    candidates.emplace_back(wanted.path());
  }
  if (RE2::FullMatch(wanted.version(), R"(3\.\d+)")) {
    candidates.push_back(
        FindProgram("python" + wanted.version(), GetEnv("PATH"), "/"));
  }
  candidates.push_back(FindProgram("python3", GetEnv("PATH"), "/"));
  for (const std::optional<Path>& candidate : candidates) {
    if (!candidate) continue;
    auto found = Describe(supervisor, support, *candidate, launch);
    if (absl::IsCancelled(found.status()) ||
        (found.ok() && (wanted.version().empty() ||
                        MinorVersion(found->version) == wanted.version()))) {
      return found;
    }
  }
  return Problem("the agent has no Python " + wanted.version(),
                 "it has neither " + wanted.path() +
                     " nor one of that version on its PATH",
                 "install it there, or choose another version with --python",
                 absl::StatusCode::kFailedPrecondition);
}

absl::Status MakeVirtualEnvironment(const Interpreter& parent,
                                    const Path& folder) {
  std::error_code error;
  const Path real = fs::canonical(parent.executable, error);
  const std::string versioned = "python" + MinorVersion(parent.version);
  const Path site = folder / "lib" / versioned / "site-packages";
  RETURN_IF_ERROR(MakePrivateFolder(site));
  RETURN_IF_ERROR(MakePrivateFolder(folder / "bin"));
  fs::create_directory_symlink("lib", folder / "lib64", error);
  for (const std::string& name :
       {std::string("python"), std::string("python3"), versioned}) {
    if (!error) fs::create_symlink(real, folder / "bin" / name, error);
  }
  if (error)
    return absl::InternalError("cannot make " + folder.string() + ": " +
                               error.message());
  RETURN_IF_ERROR(ReplaceFile(
      folder / "pyvenv.cfg",
      absl::StrCat("home = ", real.parent_path().string(),
                   "\ninclude-system-site-packages = false\nversion = ",
                   parent.version, "\n")));

  // The last name in the alphabet, so that the parent's packages come last.
  std::string inherit;
  for (const Path& outer : parent.sites) {
    absl::StrAppend(
        &inherit,
        "import os, site; site.addsitedir(os.fsdecode(bytes.fromhex('",
        absl::BytesToHexString(outer.string()), "')))\n");
  }
  RETURN_IF_ERROR(ReplaceFile(site / "zzz_reprise_parent.pth", inherit));
  // A bare `pip` must not reach the parent's, which would install there.
  for (const char* name : {"pip", "pip3"}) {
    RETURN_IF_ERROR(
        ReplaceFile(folder / "bin" / name, PythonSupport().at("pip.sh"), 0700));
  }
  return absl::OkStatus();
}

}  // namespace reprise
