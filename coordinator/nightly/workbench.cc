#include "coordinator/nightly/workbench.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/nightly/options.h"

namespace reprise {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kSettingsFile = "reprise.toml";
constexpr const char* kBaselineFile = ".git/baseline.json";

absl::StatusOr<std::string> ChooseBase(const Clone& clone,
                                       const pb::Schedule& schedule,
                                       const std::string& last_commit,
                                       const std::string& commit) {
  // A bisection needs an ancestor, which another branch, or last night's commit
  // after a forced push, may not be.
  if (const std::string name = OptionOf(schedule, "base"); !name.empty()) {
    ASSIGN_OR_RETURN(const std::string fixed, clone.Resolve(name));
    const std::string fork = clone.MergeBase(fixed, commit);
    return fork.empty() ? fixed : fork;
  }
  if (std::string fork = clone.MergeBase(last_commit, commit); !fork.empty())
    return fork;
  if (schedule.kind() != pb::Schedule::sweep) return "";
  const std::string parent = clone.Find(commit + "^");
  return parent.empty() ? commit : parent;
}

absl::Status PlaceSettings(const Clone& clone, const std::string& commit,
                           const std::string& project, Words& notes) {
  ASSIGN_OR_RETURN(const auto text, clone.Read(commit, kSettingsFile));
  if (!text) return absl::OkStatus();
  const auto safe = SafeSettings(*text, project, notes);
  if (!safe.ok()) {
    return Problem("cannot read reprise.toml", safe.status().message(),
                   "mend that line on the branch");
  }
  return clone.Place(kSettingsFile, *safe);
}

absl::Status PlaceFiles(const Clone& clone, const pb::Schedule& schedule,
                        pb::Night& night) {
  const std::string& commit = night.commit();
  Words notes;
  RETURN_IF_ERROR(PlaceSettings(clone, commit, schedule.project(), notes));
  if (const std::string path = OptionOf(schedule, "against"); !path.empty()) {
    ASSIGN_OR_RETURN(const auto baseline, clone.Read(commit, path));
    if (!baseline) {
      return Problem("the branch has no baseline " + path, "",
                     "commit one from `reprise gate --save`");
    }
    RETURN_IF_ERROR(clone.Place(kBaselineFile, *baseline));
  }
  if (night.state() == pb::Night::following_up) return absl::OkStatus();
  night.clear_notes();
  for (const std::string& note : notes)
    night.add_notes(ValidUtf8(Abridge(note, 1'000)));
  return absl::OkStatus();
}

// `words` begin with a verb.
Words Completed(Words words, const pb::Schedule& schedule, bool follow_up,
                const Words& tests) {
  std::ranges::move(OptionWords(schedule, follow_up),
                    std::back_inserter(words));
  if (!IsPlainCommand(schedule))
    std::ranges::transform(tests, std::back_inserter(words), TestWord);
  if (!schedule.command().empty()) {
    words.emplace_back("--");
    words.append_range(schedule.command());
  }
  return words;
}

}  // namespace

absl::Status Furnish(Clone& clone, const pb::Schedule& schedule,
                     const std::vector<std::string>& submodules,
                     const std::string& last_commit, pb::Night& night) {
  const std::string& url = schedule.repository();
  if (url.empty()) return absl::OkStatus();
  if (night.commit().empty() || clone.Find(night.commit()).empty())
    RETURN_IF_ERROR(clone.Fetch(url, schedule.branch().empty()));
  if (night.commit().empty()) {
    ASSIGN_OR_RETURN(const std::string commit,
                     clone.Resolve(schedule.branch()));
    ASSIGN_OR_RETURN(const std::string base,
                     ChooseBase(clone, schedule, last_commit, commit));
    night.set_commit(commit);
    night.set_base(base);
  }
  RETURN_IF_ERROR(clone.FetchParts(url, night.commit(), submodules));
  if (schedule.kind() == pb::Schedule::sweep)
    RETURN_IF_ERROR(clone.FetchParts(url, night.base(), submodules));
  if (night.state() == pb::Night::following_up && schedule.bisect() &&
      !night.base().empty()) {
    // If the bisection then misses a part, the client says so.
    for (const std::string& commit : clone.Range(night.base(), night.commit()))
      clone.FetchParts(url, commit, submodules).IgnoreError();
  }
  RETURN_IF_ERROR(clone.CheckOut(night.commit()));
  return PlaceFiles(clone, schedule, night);
}

Words NightWords(const pb::Schedule& schedule, const pb::Night& night) {
  Words words = {pb::Schedule::Kind_Name(schedule.kind())};
  const Words tests(schedule.tests().begin(), schedule.tests().end());
  if (!night.commit().empty()) words.push_back("--head=" + night.commit());
  if (schedule.kind() == pb::Schedule::sweep) {
    words.push_back("--base=" + night.base());
    words.emplace_back("--all-tests");
  }
  if (!OptionOf(schedule, "against").empty())
    words.push_back(absl::StrCat("--against=", kBaselineFile));
  return Completed(std::move(words), schedule, /*follow_up=*/false, tests);
}

Words BisectWords(const pb::Schedule& schedule, const pb::Night& night,
                  const std::string& test) {
  // Nobody waits for it, and its notice blames a commit before the whole team.
  Words words = {"bisect", "--good=" + night.base(), "--bad=" + night.commit(),
                 "--confidence=99.99"};
  if (const std::string value = OptionOf(schedule, "threshold"); !value.empty())
    words.push_back("--threshold=" + value);
  return Completed(std::move(words), schedule, /*follow_up=*/true, {test});
}

Words ExplainWords(const pb::Schedule& schedule, const pb::Night& night,
                   const std::string& test) {
  Words words = {"explain", "--head=" + night.commit()};
  for (const std::string& other : schedule.tests())
    words.push_back("--among=" + TestWord(other));
  return Completed(std::move(words), schedule, /*follow_up=*/true, {test});
}

}  // namespace reprise
