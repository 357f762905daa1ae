#include "coordinator/verdicts/bisection.h"

#include <gmock/gmock.h>

#include <functional>
#include <set>

namespace reprise {
namespace {

using ::testing::ElementsAre;

std::vector<Suspect> Line(uint32_t commits) {
  std::vector<Suspect> line(commits + 1);
  for (uint32_t commit = 1; commit <= commits; ++commit)
    line[commit].parents = {commit - 1};
  return line;
}

// Bisects to 98%, after 40 runs at each end. `run` tells whether a run shows
// the symptom.
Belief Bisect(std::vector<Suspect>& commits,
              const std::function<bool(uint32_t)>& run,
              const std::set<uint32_t>& unbuilt = {}) {
  const auto spend = [&](uint32_t commit, uint32_t runs) {
    commits[commit].untestable = unbuilt.contains(commit);
    for (; runs > 0 && !commits[commit].untestable;
         --runs, ++commits[commit].runs)
      commits[commit].bad += run(commit) ? 1 : 0;
  };
  spend(0, 40);
  spend(commits.size() - 1, 40);
  for (int step = 0;; ++step) {
    Belief belief = Weigh(commits, /*noisy=*/false);
    if (belief.confidence >= 0.98 || !belief.next || step == 1'000)
      return belief;
    spend(*belief.next, belief.runs);
  }
}

TEST(BisectionTest, SurvivesLuckyRuns) {
  std::vector<Suspect> commits = Line(64);
  int lucky = 3;
  EXPECT_EQ(Bisect(commits,
                   [&](uint32_t commit) {
                     return commit >= 9 && (commit == 64 || lucky-- <= 0);
                   })
                .culprit,
            9);
}

TEST(BisectionTest, StepsOverCommitsThatDoNotBuild) {
  const auto run = [](uint32_t commit) { return commit >= 20; };
  std::vector<Suspect> commits = Line(32);
  Belief belief = Bisect(commits, run, {15, 16, 17, 24});
  EXPECT_EQ(belief.culprit, 20);
  EXPECT_THAT(belief.also_possible, ElementsAre());

  commits = Line(32);
  belief = Bisect(commits, run, {19, 20});
  EXPECT_EQ(belief.culprit, 21);
  EXPECT_THAT(belief.also_possible, ElementsAre(19, 20));
}

TEST(BisectionTest, FindsACulpritOnAMergedBranch) {
  // 1 and 2 are one branch, and 3 and 4 the other.
  std::vector<Suspect> commits = {{},    {{0}},    {{1}}, {{0}},
                                  {{3}}, {{2, 4}}, {{5}}};
  EXPECT_EQ(Bisect(commits,
                   [](uint32_t commit) { return commit == 2 || commit >= 5; })
                .culprit,
            2);
}

}  // namespace

}  // namespace reprise
