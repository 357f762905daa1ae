#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "cli/client/run_settings.h"
#include "cli/client/submission.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

constexpr size_t kMaxCommits = 2'000;

// Fills in the commits from `good` to `bad`, and gives them as revisions.
absl::StatusOr<std::vector<Revision>> ReadRange(
    const UserRepository& repository, const Revision& good, const Revision& bad,
    pb::Bisect& bisect) {
  if (good.commit == bad.commit ||
      !repository
           .Git({"merge-base", "--is-ancestor", Hex(good.commit),
                 Hex(bad.commit)})
           .ok()) {
    return Problem("cannot bisect from " + good.label + " to " + bad.label,
                   good.commit == bad.commit
                       ? "they are the same commit"
                       : "the good commit is not an ancestor of the bad one",
                   repository.shallow()
                       ? "this is a shallow clone: git fetch --unshallow"
                       : "swap them, or name an earlier one with --good");
  }
  ASSIGN_OR_RETURN(
      const std::string list,
      repository.Git({"rev-list", "--topo-order", "--reverse",
                      absl::StrCat("--max-count=", kMaxCommits + 1),
                      "--format=%H%x09%P%x09%s", Hex(bad.commit),
                      "^" + Hex(good.commit)}));
  std::vector<absl::string_view> lines = absl::StrSplit(list, '\n');
  std::erase_if(lines, [](absl::string_view line) {
    return absl::StartsWith(line, "commit ");
  });
  if (lines.size() > kMaxCommits)
    return Problem("the range is too long", "the limit is 2,000 commits",
                   "name a later commit with --good");
  std::vector<Revision> revisions = {good};
  std::map<std::string, uint32_t> places;
  bisect.add_commits()->set_id(Hex(good.commit));
  for (const absl::string_view line : lines) {
    std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits('\t', 2));
    fields.resize(3);
    pb::Bisect::Commit& commit = *bisect.add_commits();
    commit.set_id(fields[0]);
    commit.set_subject(ValidUtf8(fields[2].substr(0, 200)));
    // A parent outside the range is as good as the good commit.
    for (const std::string& parent :
         std::vector<std::string>(absl::StrSplit(fields[1], ' ')))
      commit.add_parents(places[parent]);
    places[fields[0]] = revisions.size();
    revisions.push_back(
        {absl::HexStringToBytes(fields[0]), fields[0].substr(0, 7)});
  }
  revisions.back() = bad;
  return revisions;
}

absl::StatusOr<int> Bisect(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  if (!settings.Has("good") ||
      (invocation.operands.empty() && invocation.command.empty()))
    return Problem("reprise bisect needs a test and a good commit", "",
                   "for example: reprise bisect tests/test_mail.py::test_send "
                   "--good v1.2");
  ASSIGN_OR_RETURN(
      const auto submission,
      Submission::Begin(invocation, Submission::Trees::kBaseAndHead));
  pb::Bisect& bisect = *submission->spec().mutable_bisect();
  ASSIGN_OR_RETURN(const double confidence,
                   settings.Percent("confidence", 0.99, 1));
  ASSIGN_OR_RETURN(const double threshold,
                   settings.Percent("threshold", 0.1, 100));
  bisect.set_confidence(confidence);
  bisect.set_threshold(threshold);
  // One test shares no start-up, so a fork would save nothing.
  submission->spec().mutable_execution()->set_fresh(true);
  submission->spec().mutable_execution()->set_shuffle(false);
  const UserRepository& repository = submission->repository();
  ASSIGN_OR_RETURN(const Revision good,
                   FindRevision(repository, settings.Text("good"), "--good"));
  ASSIGN_OR_RETURN(
      const Revision bad,
      FindRevision(repository, settings.Text("bad", "HEAD"), "--bad"));
  ASSIGN_OR_RETURN(const std::vector<Revision> revisions,
                   ReadRange(repository, good, bad, bisect));
  RETURN_IF_ERROR(submission->TakeTrees(revisions));
  RETURN_IF_ERROR(submission->AddArms());
  return submission->Run();
}

}  // namespace

Verb BisectVerb() {
  using enum Setting::Shape;
  std::vector<Setting> settings = {
      {"good", kValue, "REF", "A commit from before the trouble"},
      {"bad", kValue, "REF", "A commit that has it [HEAD]"},
      {"confidence", kValue, "PERCENT",
       "Stop when one commit is this likely [99]"},
      {"threshold", kValue, "PERCENT", "The change in time that counts [10]",
       true},
      {"tests-from", kValue, "head", "Use the bad commit's test files in all"}};
  std::ranges::copy(
      RunSettingsWithout({"runs", "head", "shuffle", "fresh", "dry-run"}),
      std::back_inserter(settings));
  return {
      .name = "bisect",
      .summary = "Find the commit that made a test flaky, failing or slower",
      .examples =
          "  reprise bisect tests/test_mail.py::test_send --good v1.2\n  "
          "reprise bisect --good HEAD~50 --build make -- ./check",
      .settings = std::move(settings),
      .operand = "TEST",
      .operand_help = "The id of one test",
      .takes_command = true,
      .run = Bisect};
}

}  // namespace reprise
