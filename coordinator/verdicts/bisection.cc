#include "coordinator/verdicts/bisection.h"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <cmath>
#include <numeric>

namespace reprise {
namespace {

using Commits = boost::dynamic_bitset<>;

// A beta distribution over a rate.
struct Rate {
  double bad;
  double clean;

  double Mean() const { return bad / (bad + clean); }
  double LogEvidence() const {
    return std::lgamma(bad) + std::lgamma(clean) - std::lgamma(bad + clean);
  }
};

// Each commit with its ancestors: the culprits under which it is bad.
std::vector<Commits> Ancestry(std::span<const Suspect> commits) {
  std::vector<Commits> ancestry(commits.size(), Commits(commits.size()));
  for (size_t commit = 1; commit < commits.size(); ++commit) {
    ancestry[commit].set(commit);
    for (const uint32_t parent : commits[commit].parents)
      ancestry[commit] |= ancestry[parent];
  }
  return ancestry;
}

double Entropy(double p) {
  return p <= 0 || p >= 1 ? 0 : -p * std::log(p) - (1 - p) * std::log1p(-p);
}

struct Posterior {
  std::vector<double> chances;
  double bad_rate = 0;
  double good_rate = 0;
};

Posterior Infer(std::span<const Suspect> commits,
                const std::vector<Commits>& ancestry, bool noisy) {
  std::vector<uint32_t> tested;
  for (uint32_t commit = 0; commit < commits.size(); ++commit) {
    if (commits[commit].runs > 0) tested.push_back(commit);
  }
  std::vector<std::pair<Rate, Rate>> rates(commits.size(),
                                           {{1, 1}, {1, noisy ? 5.0 : 15.0}});
  std::vector<double> logs(commits.size(), -HUGE_VAL);
  for (size_t culprit = 1; culprit < commits.size(); ++culprit) {
    auto& [after, before] = rates[culprit];
    for (const uint32_t commit : tested) {
      Rate& rate = ancestry[commit][culprit] ? after : before;
      rate.bad += commits[commit].bad;
      rate.clean += commits[commit].runs - commits[commit].bad;
    }
    logs[culprit] = after.LogEvidence() + before.LogEvidence();
  }
  const double top = std::ranges::max(logs);
  Posterior posterior;
  for (const double log : logs)
    posterior.chances.push_back(std::exp(log - top));
  const double total =
      std::reduce(posterior.chances.begin(), posterior.chances.end());
  for (size_t culprit = 0; culprit < commits.size(); ++culprit) {
    const double chance = posterior.chances[culprit] /= total;
    posterior.bad_rate += chance * rates[culprit].first.Mean();
    posterior.good_rate += chance * rates[culprit].second.Mean();
  }
  return posterior;
}

void NameCulprit(std::span<const Suspect> commits,
                 const std::vector<double>& chances, Belief& belief) {
  // An untestable commit goes with its child.
  std::vector<uint32_t> with(commits.size());
  std::ranges::iota(with, 0);
  std::vector<double> shares(commits.size());
  for (size_t commit = commits.size(); commit-- > 1;) {
    shares[with[commit]] += chances[commit];
    for (const uint32_t parent : commits[commit].parents) {
      if (commits[parent].untestable) with[parent] = with[commit];
    }
  }
  belief.culprit = std::ranges::max_element(shares) - shares.begin();
  belief.confidence = shares[belief.culprit];
  for (uint32_t commit = 1; commit < belief.culprit; ++commit) {
    if (with[commit] == belief.culprit) belief.also_possible.push_back(commit);
  }
}

// A guess at the chance that each commit can be tested. Those that cannot come
// in stretches, so the search leaves one in ever longer steps.
std::vector<double> Prospects(std::span<const Suspect> commits) {
  std::vector<double> distances(commits.size(), 1e9);
  for (size_t at = 0; at < commits.size(); ++at) {
    if (at > 0) distances[at] = distances[at - 1] + 1;
    if (commits[at].untestable) distances[at] = 0;
  }
  for (size_t at = commits.size() - 1; at-- > 0;)
    distances[at] = std::min(distances[at], distances[at + 1] + 1);
  const auto met =
      static_cast<double>(std::ranges::count_if(commits, &Suspect::untestable));
  std::vector<double> prospects(commits.size(), 1);
  for (size_t at = 0; at < commits.size(); ++at) {
    if (commits[at].runs == 0)
      prospects[at] = distances[at] / (distances[at] + 4 * met);
  }
  return prospects;
}

}  // namespace

Belief Weigh(std::span<const Suspect> commits, bool noisy) {
  const std::vector<Commits> ancestry = Ancestry(commits);
  const Posterior posterior = Infer(commits, ancestry, noisy);
  Belief belief;
  NameCulprit(commits, posterior.chances, belief);

  belief.runs = static_cast<uint32_t>(std::lround(std::max(
      1.0, 0.6 / std::max(posterior.bad_rate - posterior.good_rate, 0.01))));
  // The chance that those runs show the symptom at all, on a bad and on a good
  // commit.
  const double if_bad = 1 - std::pow(1 - posterior.bad_rate, belief.runs);
  const double if_good = 1 - std::pow(1 - posterior.good_rate, belief.runs);
  std::vector<double> bad(commits.size());
  const std::vector<double> prospects = Prospects(commits);
  double most = 1e-12;
  for (uint32_t commit = 1; commit + 1 < commits.size(); ++commit) {
    if (commits[commit].parents.size() == 1) {
      bad[commit] =
          bad[commits[commit].parents.front()] + posterior.chances[commit];
    } else {
      for (size_t it = ancestry[commit].find_first(); it != Commits::npos;
           it = ancestry[commit].find_next(it))
        bad[commit] += posterior.chances[it];
    }
    const double p = bad[commit];
    const double information = Entropy(p * if_bad + (1 - p) * if_good) -
                               p * Entropy(if_bad) - (1 - p) * Entropy(if_good);
    if (information * prospects[commit] <= most) continue;
    most = information * prospects[commit];
    belief.next = commit;
  }
  return belief;
}

}  // namespace reprise
