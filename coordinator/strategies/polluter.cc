#include "coordinator/strategies/polluter.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "common/base/digest.h"
#include "common/base/selector.h"

namespace reprise {
namespace {

using Tests = std::vector<uint32_t>;

constexpr size_t kNearest = 12;
constexpr size_t kGrowth = 8;

// Groups of growing size and distance, each in the order of the listing.
std::vector<Tests> Rings(const Results& results, uint32_t victim) {
  const absl::string_view file = results.test(victim).file();
  Tests others;
  for (uint32_t test = 0; test < results.tests(); ++test) {
    if (test != victim) others.push_back(test);
  }
  std::ranges::stable_sort(others, {}, [&](uint32_t test) {
    const absl::string_view its = results.test(test).file();
    return std::tuple(its != file, FolderOf(its) != FolderOf(file),
                      std::abs(int64_t{test} - victim));
  });
  std::vector<Tests> rings;
  for (size_t at = 0, size = kNearest; at < others.size();
       at += size, size *= kGrowth) {
    const auto ring =
        std::span(others).subspan(at, std::min(size, others.size() - at));
    std::ranges::sort(rings.emplace_back(ring.begin(), ring.end()));
  }
  return rings;
}

class Search {
 public:
  Search(Experiment& experiment, bool exclusive)
      : experiment_(experiment),
        exclusive_(exclusive),
        rounds_(experiment.outcome_varies() ? 4 : 1) {}

  pb::Trial After(const Tests& tests) const {
    pb::Trial trial = experiment_.Variant(
        "order-" + KeyOf({absl::StrJoin(tests, ",")}).substr(0, 12));
    trial.mutable_after()->Assign(tests.begin(), tests.end());
    trial.set_exclusive(exclusive_);
    return trial;
  }

  // The first of two orders that changes the result; empty if neither does.
  // They run side by side.
  std::optional<Tests> Either(const Tests& first, const Tests& second) {
    const auto one = experiment_.Differing(After(first), rounds_);
    const auto other = experiment_.Differing(After(second), rounds_);
    orders += first == second ? 1 : 2;
    if (!one || !other) return std::nullopt;
    if (one->size() == rounds_) return first;
    return other->size() == rounds_ ? second : Tests();
  }

  // Halves `tests` for as long as a half is enough.
  std::optional<Tests> Narrow(Tests tests) {
    while (tests.size() > 1) {
      const auto middle = tests.begin() + std::ssize(tests) / 2;
      const std::optional<Tests> half =
          Either({middle, tests.end()}, {tests.begin(), middle});
      if (!half) return std::nullopt;
      if (half->empty()) break;
      tests = *half;
    }
    return tests;
  }

  uint32_t orders = 0;

 private:
  Experiment& experiment_;
  bool exclusive_;
  uint32_t rounds_;
};

}  // namespace

std::optional<Pollution> FindPolluter(const Results& results, uint32_t victim,
                                      Experiment& experiment, bool exclusive) {
  Search search(experiment, exclusive);
  for (const Tests& ring : Rings(results, victim)) {
    // A test that cleans up after the polluter hides it in one of the two
    // orders only.
    std::optional<Tests> found =
        search.Either(ring, {ring.rbegin(), ring.rend()});
    if (found) found = search.Narrow(*found);
    if (!found) return std::nullopt;
    if (found->empty()) continue;
    const auto finding = experiment.Confirm(search.After(*found), 5);
    if (!finding) return std::nullopt;
    if (finding->shown) return Pollution{*found, *finding, search.orders};
  }
  return Pollution{.orders = search.orders};
}

}  // namespace reprise
