#include "coordinator/engine/planning.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/filters.h"
#include "common/base/limits.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/test_choice.h"
#include "coordinator/verdicts/rates.h"

namespace reprise {
namespace {

constexpr size_t kLeastFilesPerListing = 4;
constexpr size_t kMostFilesPerListing = 50;
constexpr int kMaxArms = 2'001;

bool StaysInTree(absl::string_view path) {
  return !absl::StartsWith(path, "/") &&
         !absl::StrContains(absl::StrCat("/", path, "/"), "/../");
}

absl::Status CheckRuns(const pb::SweepSpec& spec, uint64_t tests) {
  const uint64_t runs = tests * FixedRuns(spec) * spec.execution().arms_size();
  if (runs <= kMaxRuns) return absl::OkStatus();
  return Problem(
      "the sweep is too large",
      absl::StrCat("it has ", runs, " runs, and the limit is 10 million"),
      spec.comparison().rule_out() > 0
          ? "raise --rule-out, or choose fewer tests"
          : "lower --runs, or choose fewer tests");
}

absl::Status NothingFound(const pb::SweepSpec& spec,
                          const std::vector<std::string>& selectors) {
  const std::string what =
      selectors.empty() ? "there are no tests to run"
                        : "no test matches " + absl::StrJoin(selectors, ", ");
  if (!spec.execution().suites().empty()) {
    return Problem(what, "neither tree has such a test",
                   "see the ids with: reprise sweep --dry-run");
  }
  const bool filtered = !spec.execution().arguments().empty();
  return Problem(
      what,
      filtered ? "neither tree has such a test that pytest's options select"
               : "neither tree has such a test, or its settings deselect it",
      "see the ids with: python -m pytest --collect-only -q");
}

// Folders, files in them and tests in those, each by its longest test.
std::vector<uint32_t> LongestFirst(const Results& results, const Costs& costs) {
  absl::flat_hash_map<absl::string_view, double> longest;
  for (uint32_t test = 0; test < results.tests_and_trials(); ++test) {
    const absl::string_view file = results.test(test).file();
    for (const absl::string_view group : {file, FolderOf(file)}) {
      longest[group] = std::max(longest[group], costs.Of(test));
    }
  }
  using Key = std::tuple<double, absl::string_view, double, absl::string_view,
                         double, uint32_t>;
  std::vector<Key> keys;
  for (uint32_t test = 0; test < results.tests_and_trials(); ++test) {
    const absl::string_view file = results.test(test).file();
    keys.emplace_back(-longest[FolderOf(file)], FolderOf(file), -longest[file],
                      file, -costs.Of(test), test);
  }
  std::ranges::sort(keys);
  std::vector<uint32_t> order;
  order.reserve(keys.size());
  for (const Key& key : keys) order.push_back(std::get<uint32_t>(key));
  return order;
}

// Rounds that one test lacks.
struct Gap {
  uint32_t test;
  uint32_t first;
  uint32_t end;
};

// Cuts the rounds wherever a gap begins or ends, and makes a strip of each
// part.
void AddStrips(const std::vector<Gap>& gaps, const Strip& pattern,
               std::vector<Strip>& strips) {
  std::map<uint32_t, std::vector<uint32_t>> parts;
  for (const Gap& gap : gaps) {
    parts.try_emplace(gap.first);
    parts.try_emplace(gap.end);
  }
  for (const Gap& gap : gaps) {
    for (auto part = parts.find(gap.first); part->first < gap.end; ++part) {
      part->second.push_back(gap.test);
    }
  }
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (part->second.empty()) continue;
    Strip& strip = strips.emplace_back(pattern);
    strip.items = std::move(part->second);
    strip.first_round = part->first;
    strip.end_round = std::next(part)->first;
  }
}

}  // namespace

uint32_t FixedRuns(const pb::SweepSpec& spec) {
  const double rate = spec.comparison().rule_out();
  const double ruling_out =
      rate > 0 && rate < 1 ? std::min<double>(PassesToRuleOut(rate), kMaxRuns)
                           : 0;
  return std::max({spec.comparison().runs(), static_cast<uint32_t>(ruling_out),
                   spec.calibration().runs(), spec.preview().runs(),
                   spec.gate().until_failure() ? 0 : spec.gate().runs()});
}

absl::Status Validate(const pb::SweepSpec& spec) {
  const pb::Execution& execution = spec.execution();
  const auto is_time = [](double seconds) {
    return seconds >= 0 && seconds <= kMaxSeconds;
  };
  if (execution.project().empty() || execution.arms_size() > kMaxArms ||
      !is_time(execution.timeout_seconds()) ||
      !is_time(spec.budget_seconds())) {
    return absl::InvalidArgumentError(
        "the sweep's specification is out of range");
  }
  if (!StaysInTree(execution.directory()) ||
      !std::ranges::all_of(
          spec.selectors(),
          [](const auto& it) { return StaysInTree(FileOf(it)); }) ||
      !std::ranges::all_of(execution.outputs(), StaysInTree)) {
    return absl::InvalidArgumentError(
        "a path of the sweep leads out of its tree");
  }
  RETURN_IF_ERROR(
      Filters::Compile({execution.filters().begin(), execution.filters().end()})
          .status());
  return CheckRuns(spec, 1);
}

std::vector<Strip> ListingStrips(const std::vector<std::string>& selectors,
                                 size_t first, uint32_t slots) {
  std::map<absl::string_view, std::vector<uint32_t>> files;
  for (size_t i = first; i < selectors.size(); ++i)
    files[FileOf(selectors[i])].push_back(i);
  const size_t size = std::clamp((files.size() + slots - 1) / slots,
                                 kLeastFilesPerListing, kMostFilesPerListing);
  std::vector<Strip> strips;
  size_t count = 0;
  for (const auto& [file, items] : files) {
    if (count++ % size == 0) strips.push_back({.listing = true});
    strips.back().items.insert(strips.back().items.end(), items.begin(),
                               items.end());
  }
  return strips;
}

absl::StatusOr<pb::Listing> SettleListing(const pb::SweepSpec& spec,
                                          pb::Listing listing) {
  google::protobuf::RepeatedPtrField<pb::Test> found;
  found.Swap(listing.mutable_tests());
  listing.clear_further();
  std::stable_sort(found.pointer_begin(), found.pointer_end(),
                   [](const pb::Test* a, const pb::Test* b) {
                     return a->file() < b->file();
                   });
  absl::flat_hash_set<absl::string_view> names;
  const TestChoice choice(spec.execution(), spec.selectors());
  for (const pb::Test& test : found) {
    if (!names.insert(test.name()).second) continue;
    *listing.add_tests() = test;
    choice.Has(test);
  }
  if (names.size() > kMaxTests) {
    return Problem("the sweep is too large",
                   "it has more than the limit of 100,000 tests",
                   "choose fewer tests");
  }
  RETURN_IF_ERROR(CheckRuns(spec, names.size()));
  // A test may be missing because the one arm that has it does not build.
  if (spec.picked() ||
      listing.build_failures().contains(spec.execution().arms_size() - 1))
    return listing;
  std::vector<std::string> unmatched = choice.Unmatched();
  std::erase(unmatched, "");
  unmatched.resize(std::min<size_t>(unmatched.size(), 10));
  if (names.empty() || !unmatched.empty()) return NothingFound(spec, unmatched);
  return listing;
}

std::vector<Strip> MissingWork(const pb::SweepSpec& spec,
                               const Results& results,
                               const std::vector<Want>& wants,
                               const Costs& costs,
                               const std::map<std::string, uint64_t>& agents) {
  absl::flat_hash_map<std::pair<uint32_t, int>, uint32_t> wanted;
  // A shuffled round runs all tests, so all of them get its results.
  const bool shuffle = spec.execution().shuffle();
  uint32_t least = 0;
  for (const Want& want : wants) {
    uint32_t& rounds = wanted[{want.test, want.purpose}];
    rounds = std::max(rounds, want.rounds);
    if (shuffle && want.purpose == pb::MEASURE && want.test < results.tests())
      least = std::max(least, want.rounds);
  }
  const TestChoice serial(spec.execution(), spec.serial());
  const bool all_serial =
      shuffle &&
      std::ranges::any_of(results.listing().tests(),
                          [&](const pb::Test& it) { return serial.Has(it); });
  // By purpose, whether they must run alone, their agent, and the trial that
  // can share no shard.
  std::map<std::tuple<pb::Purpose, bool, uint64_t, uint32_t>, std::vector<Gap>>
      groups;
  for (const uint32_t test : LongestFirst(results, costs)) {
    const pb::Trial& trial = results.test(test).trial();
    const auto agent = agents.find(trial.agent());
    if (!trial.agent().empty() && agent == agents.end()) continue;
    const bool exclusive =
        trial.exclusive() || all_serial || serial.Has(results.test(test));
    for (const pb::Purpose purpose : {pb::MEASURE, pb::ALONE}) {
      const Rounds& rounds = results.rounds(test, purpose);
      const uint32_t end = std::max({wanted[{test, purpose}], rounds.extent(),
                                     purpose == pb::MEASURE ? least : 0});
      for (uint32_t round = 0; round < end; ++round) {
        if (rounds.Has(round)) continue;
        Gap gap{test, round, round < rounds.extent() ? round : end};
        while (gap.end < end && !rounds.Has(gap.end)) ++gap.end;
        round = gap.end;
        groups[{purpose, purpose == pb::ALONE || exclusive,
                trial.agent().empty() ? 0 : agent->second,
                test < results.tests() || spec.has_gate() ? 0 : test}]
            .push_back(gap);
      }
    }
  }
  std::vector<Strip> strips;
  for (const auto& [kind, gaps] : groups) {
    const auto& [purpose, exclusive, agent, trial] = kind;
    AddStrips(gaps,
              {.purpose = purpose,
               .exclusive = exclusive,
               .whole = shuffle,
               .agent = agent},
              strips);
  }
  return strips;
}

}  // namespace reprise
