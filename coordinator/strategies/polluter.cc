#include "coordinator/strategies/polluter.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <initializer_list>
#include <numeric>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "common/base/digest.h"
#include "common/base/selector.h"

namespace reprise {
namespace {

using Change = Experiment::Change;
using Tests = std::vector<uint32_t>;

constexpr size_t kNearest = 12;
constexpr size_t kGrowth = 8;
constexpr uint32_t kConfirmingRuns = 5;
// Further polluters are looked for only within this many orders in all.
constexpr size_t kUsualOrders = 30;
constexpr size_t kMostOthers = 3;
// Tests that pollute only together are told apart within this many.
constexpr size_t kMostOrders = 80;

Tests Joined(std::initializer_list<Tests> parts) {
  Tests all;
  for (const Tests& part : parts) all.append_range(part);
  return all;
}

// Each step gives nothing while runs are missing.
class Search {
 public:
  Search(const Results& results, uint32_t victim, Experiment& experiment,
         bool exclusive)
      : results_(results),
        victim_(victim),
        experiment_(experiment),
        exclusive_(exclusive),
        rounds_(experiment.outcome_varies() ? 4 : 1) {}

  // Pairs of orders that between them hold every candidate, the nearest first.
  std::vector<std::pair<Tests, Tests>> Suspects() const {
    Tests others(results_.tests());
    std::ranges::iota(others, 0);
    const Tests usual(others.begin(), others.begin() + victim_);
    std::erase(others, victim_);
    std::ranges::sort(others, Nearer{this});
    std::vector<std::pair<Tests, Tests>> suspects;
    for (size_t at = 0, size = kNearest; at < others.size();
         at += size, size *= kGrowth) {
      const auto ring =
          std::span(others).subspan(at, std::min(size, others.size() - at));
      std::ranges::sort(ring);
      // A test that cleans up after the polluter hides it in one of the two
      // orders only.
      suspects.emplace_back(Tests(ring.begin(), ring.end()),
                            Tests(ring.rbegin(), ring.rend()));
    }
    // For tests that pollute only together, and lie far apart.
    if (suspects.size() > 1 && usual.size() > 1)
      suspects.emplace_back(usual, usual);
    return suspects;
  }

  // The pollution in either order, with no tests if there is none.
  std::optional<Pollution> Examine(const Tests& first, const Tests& second,
                                   Change change) {
    change_ = change;
    spares_.clear();
    const std::optional<bool> one = Pollutes(first);
    const std::optional<bool> other = Pollutes(second);
    if (!one.has_value() || !other.has_value()) return std::nullopt;
    if (!*one && !*other) return Pollution();
    std::optional<Pollution> found = Isolate(*one ? first : second);
    while (found && !found->tests.empty() && !spares_.empty() &&
           found->others.size() < kMostOthers) {
      const Tests spare = std::move(spares_.back());
      spares_.pop_back();
      if (orders() + size_t{2} * std::bit_width(spare.size() - 1) >
          kUsualOrders)
        break;
      const std::optional<Pollution> further = Isolate(spare);
      if (!further) return std::nullopt;
      if (further->tests.size() == 1)
        found->others.push_back(further->tests.front());
    }
    return found;
  }

  size_t orders() const { return tried_.size(); }

 private:
  // Orders tests by their distance from the victim.
  struct Nearer {
    const Search* search;
    bool operator()(uint32_t a, uint32_t b) const {
      return search->Distance(a) < search->Distance(b);
    }
  };

  std::tuple<bool, bool, int64_t, uint32_t> Distance(uint32_t test) const {
    const absl::string_view file = results_.test(victim_).file();
    const absl::string_view its = results_.test(test).file();
    return {its != file, FolderOf(its) != FolderOf(file),
            std::abs(int64_t{test} - victim_), test};
  }

  pb::Trial After(const Tests& tests) const {
    pb::Trial trial = experiment_.Variant(
        "order-" + KeyOf({absl::StrJoin(tests, ",")}).substr(0, 12));
    trial.mutable_after()->Assign(tests.begin(), tests.end());
    trial.set_exclusive(exclusive_);
    return trial;
  }

  std::optional<bool> Pollutes(const Tests& tests) {
    const pb::Trial trial = After(tests);
    tried_.insert(trial.label());
    const auto differing = experiment_.Differing(trial, rounds_, change_);
    if (!differing) return std::nullopt;
    return differing->size() == rounds_;
  }

  std::optional<Pollution> Isolate(const Tests& tests) {
    const std::optional<Tests> fewest = Narrow({}, tests, {});
    if (!fewest) return std::nullopt;
    const auto finding = experiment_.Confirm(After(*fewest), kConfirmingRuns);
    if (!finding) return std::nullopt;
    return finding->shown ? Pollution{*fewest, *finding} : Pollution();
  }

  // The fewest of `tests` that pollute between `before` and `after`.
  std::optional<Tests> Narrow(const Tests& before, const Tests& tests,
                              const Tests& after) {
    if (tests.size() < 2 || orders() >= kMostOrders) return tests;
    const auto middle = tests.begin() + std::ssize(tests) / 2;
    const Tests early(tests.begin(), middle);
    const Tests late(middle, tests.end());
    const std::optional<bool> one = Pollutes(Joined({before, early, after}));
    const std::optional<bool> other = Pollutes(Joined({before, late, after}));
    if (!one.has_value() || !other.has_value()) return std::nullopt;
    if (*one && *other) {
      const Nearer nearer{this};
      const bool is_early = nearer(std::ranges::min(early, nearer),
                                   std::ranges::min(late, nearer));
      if (before.empty() && after.empty())
        spares_.push_back(is_early ? late : early);
      return Narrow(before, is_early ? early : late, after);
    }
    if (*one || *other) return Narrow(before, *one ? early : late, after);
    // It takes tests of both halves, unless it was chance.
    const auto finding = experiment_.Confirm(
        After(Joined({before, tests, after})), kConfirmingRuns);
    if (!finding) return std::nullopt;
    if (!finding->shown) return tests;
    const auto first = Narrow(before, early, Joined({late, after}));
    if (!first) return std::nullopt;
    const auto second = Narrow(Joined({before, *first}), late, after);
    if (!second) return std::nullopt;
    return Joined({*first, *second});
  }

  const Results& results_;
  uint32_t victim_;
  Experiment& experiment_;
  bool exclusive_;
  uint32_t rounds_;
  Change change_ = Change::kOutcome;
  std::set<std::string> tried_;
  // Halves that pollute too, the smallest last.
  std::vector<Tests> spares_;
};

}  // namespace

std::optional<Pollution> FindPolluter(const Results& results, uint32_t victim,
                                      Experiment& experiment, bool exclusive) {
  Search search(results, victim, experiment, exclusive);
  const auto suspects = search.Suspects();
  // A near test that changes only the output must not hide one that breaks it.
  for (const Change change : {Change::kOutcome, Change::kAny}) {
    for (const auto& [first, second] : suspects) {
      std::optional<Pollution> found = search.Examine(first, second, change);
      if (!found) return std::nullopt;
      found->orders = search.orders();
      if (!found->tests.empty()) return found;
    }
  }
  return Pollution{.orders = static_cast<uint32_t>(search.orders())};
}

}  // namespace reprise
