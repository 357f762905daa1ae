// Replaces files by what a checkout makes of them: LFS content, CRLF and so on.

#include <re2/re2.h>

#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/source/snapshots.h"
#include "common/base/status.h"

namespace reprise {
namespace {

constexpr absl::string_view kZero("\0", 1);

bool MayConvert(const UserRepository& git, const TreeFiles& files) {
  const std::string config = GetEnv("XDG_CONFIG_HOME");
  const auto global =
      git.Git({"config", "--type=path",
               absl::StrCat("--default=", config.empty() ? "~/.config" : config,
                            "/git/attributes"),
               "core.attributesFile"});
  std::string rules = absl::StrCat(
      ReadFile(git.root() / global.value_or("")).value_or(""),
      ReadFile(git.objects().parent_path() / "info/attributes").value_or(""));
  for (const auto& [path, file] : files.all()) {
    if (absl::EndsWith(path, ".gitattributes")) rules += files.Read(path);
  }
  return RE2::PartialMatch(rules,
                           "filter=|eol=crlf|ident|working-tree-encoding");
}

// For the whole tree, with only the line ends that attributes ask for.
std::vector<std::string> Plainly(std::vector<std::string> arguments) {
  arguments.insert(
      arguments.begin(),
      {"-c", "core.sparseCheckout=false", "-c", "index.sparse=false", "-c",
       "core.autocrlf=false", "-c", "core.eol=lf"});
  return arguments;
}

bool IsLfsPointer(const Path& file) {
  constexpr absl::string_view kStart = "version https://git-lfs.";
  std::string start(kStart.size(), ' ');
  std::ifstream(file).read(start.data(), kStart.size());
  return start == kStart;
}

absl::Status CheckOut(const UserRepository& git,
                      const std::set<std::string>& paths, const Path& folder) {
  const auto check_out = [&](std::vector<std::string> words, const auto& some) {
    words.insert(words.end(),
                 {"checkout-index", "--force",
                  "--prefix=" + folder.string() + "/", "-z", "--stdin"});
    return git
        .Git(Plainly(std::move(words)),
             absl::StrCat(absl::StrJoin(some, kZero), kZero))
        .status();
  };
  RETURN_IF_ERROR(check_out({}, paths));
  // People tell LFS to skip files at checkout, and then pull those they need.
  std::vector<std::string> pulled;
  for (const std::string& path : paths) {
    if (IsLfsPointer(folder / path) && Exists(git.root() / path) &&
        !IsLfsPointer(git.root() / path))
      pulled.push_back(path);
  }
  if (pulled.empty()) return absl::OkStatus();
  return check_out(
      {"-c", "filter.lfs.process=GIT_LFS_SKIP_SMUDGE=0 git-lfs filter-process",
       "-c", "lfs.fetchinclude=", "-c", "lfs.fetchexclude="},
      pulled);
}

}  // namespace

absl::Status Snapshots::Convert(const UserRepository& repository,
                                const TreeFiles& files, pb::Source& source) {
  if (!MayConvert(repository, files)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const UserRepository git, Borrow(repository));
  RETURN_IF_ERROR(git.Git(Plainly({"read-tree", Hex(source.tree())})).status());
  std::string paths;
  for (const auto& [path, file] : files.all()) {
    if (file.mode == TreeEntry::kFile || file.mode == TreeEntry::kExecutable) {
      absl::StrAppend(&paths, file.name, kZero);
    }
  }
  ASSIGN_OR_RETURN(
      const std::vector<std::string> fields,
      git.GitList(Plainly({"check-attr", "--cached", "-z", "--stdin", "filter",
                           "eol", "ident", "working-tree-encoding"}),
                  paths));
  std::set<std::string> converted;
  std::set<std::string> withheld;
  for (size_t at = 0; at + 2 < fields.size(); at += 3) {
    const std::string& value = fields[at + 2];
    if (value == "unspecified" || value == "unset" || value == "lf") continue;
    (remote_ && fields[at + 1] == "filter" && value != "lfs" ? withheld
                                                             : converted)
        .insert(fields[at]);
  }
  std::erase_if(converted, [&](const std::string& path) {
    return withheld.contains(path);
  });
  if (converted.empty()) return absl::OkStatus();

  ASSIGN_OR_RETURN(const TempFolder out,
                   TempFolder::Make(folder_.path(), "files-"));
  RETURN_IF_ERROR(CheckOut(git, converted, out.path()));
  std::vector<TreeEntry> changes;
  for (const std::string& path : converted) {
    ASSIGN_OR_RETURN(changes.emplace_back(),
                     StoreFile(out.path() / path, path));
    source.add_converted(path);
  }
  ASSIGN_OR_RETURN(*source.mutable_tree(),
                   store_->Edit(source.tree(), changes));
  return absl::OkStatus();
}

}  // namespace reprise
