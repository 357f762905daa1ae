#include "cli/source/history.h"

#include <re2/re2.h>

#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace reprise {
namespace {

constexpr const char* kMaxCommits = "--max-count=20000";

// Of what `git describe --abbrev=0` prints. For a tag that was renamed, that is
// its first name with a suffix.
std::string RefOf(const UserRepository& repository,
                  const std::string& described) {
  std::string name;
  if (RE2::FullMatch(described, R"((.+)-\d+-g[0-9a-f]{40})", &name)) {
    const std::string tags =
        repository
            .Git({"for-each-ref", "--format=%(tag) %(refname)", "refs/tags"})
            .value_or("");
    for (absl::string_view line : absl::StrSplit(tags, '\n')) {
      if (absl::ConsumePrefix(&line, name + " ")) return std::string(line);
    }
  }
  return "refs/tags/" + described;
}

// In hex. Tools differ in which tags they count, so the strictest choice that
// finds one sets how far back to go.
absl::StatusOr<std::set<std::string>> Commits(const UserRepository& repository,
                                              const std::string& commit) {
  for (std::vector<std::string> arguments :
       std::vector<std::vector<std::string>>{
           {"--match=*[0-9]*"}, {"--match=*[0-9]*", "--tags"}, {"--tags"}}) {
    arguments.insert(arguments.begin(), {"describe", "--abbrev=0", commit});
    const auto tag = repository.Git(arguments);
    if (!tag.ok()) continue;
    ASSIGN_OR_RETURN(const std::string list,
                     repository.Git({"rev-list", kMaxCommits, commit, "--not",
                                     RefOf(repository, *tag) + "^@"}));
    return std::set<std::string>(absl::StrSplit(list, '\n', absl::SkipEmpty()));
  }
  return std::set{commit};
}

// A commit's text without the parents that are not among `commits`.
std::string WithoutOtherParents(absl::string_view text,
                                const std::set<std::string>& commits) {
  const size_t body = std::min(text.find("\nauthor "), text.size());
  std::string kept;
  for (const absl::string_view line :
       absl::StrSplit(text.substr(0, body), '\n')) {
    absl::string_view parent = line;
    if (absl::ConsumePrefix(&parent, "parent ") &&
        !commits.contains(std::string(parent)))
      continue;
    absl::StrAppend(&kept, kept.empty() ? "" : "\n", line);
  }
  return absl::StrCat(kept, text.substr(body));
}

void AddRef(const std::string& name, const Oid& object, pb::Source& source) {
  pb::Source::Ref& ref = *source.add_refs();
  ref.set_name(name);
  ref.set_object(object);
  source.add_history(object);
}

}  // namespace

absl::Status AddHistory(const UserRepository& repository, ObjectStore& store,
                        pb::Source& source) {
  const std::string tip = Hex(source.commit());
  ASSIGN_OR_RETURN(const std::string abbreviated,
                   repository.Git({"rev-parse", "--short", tip}));
  source.set_abbreviation(abbreviated.size());
  ASSIGN_OR_RETURN(
      const std::string tags,
      repository.Git({"for-each-ref",
                      "--format=%(objectname) %(*objectname) %(refname)",
                      "refs/tags"}));
  std::set<std::string> commits = {tip};
  if (!tags.empty()) {
    ASSIGN_OR_RETURN(commits, Commits(repository, tip));
  }
  for (const std::string& hex : commits) {
    const Oid commit = absl::HexStringToBytes(hex);
    source.add_history(commit);
    ASSIGN_OR_RETURN(const std::string text, store.Read(commit));
    const std::string cut = WithoutOtherParents(text, commits);
    if (cut == text) continue;
    ASSIGN_OR_RETURN(const Oid replacement,
                     store.Write(ObjectStore::Kind::kCommit, cut));
    AddRef("refs/replace/" + hex, replacement, source);
  }
  for (const absl::string_view line :
       absl::StrSplit(tags, '\n', absl::SkipEmpty())) {
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    if (commits.contains(fields[0]) || commits.contains(fields[1])) {
      AddRef(fields[2], absl::HexStringToBytes(fields[0]), source);
    }
  }
  return absl::OkStatus();
}

}  // namespace reprise
