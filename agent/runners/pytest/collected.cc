#include "agent/runners/pytest/collected.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/selector.h"

namespace reprise {
namespace {

std::multiset<std::string> Names(const std::vector<Collected::Case>& cases) {
  std::multiset<std::string> names;
  for (const Collected::Case& one : cases) names.insert(one.name);
  return names;
}

// Gathers tests in the order in which they are first added.
class Tests {
 public:
  pb::Test& Add(const std::string& name) {
    const auto [place, is_new] = places_.try_emplace(name, all.size());
    if (is_new) all.emplace_back().set_name(name);
    return all[place->second];
  }

  bool AnyUnder(const std::string& selector) const {
    return std::ranges::any_of(
        all, [&](const pb::Test& it) { return Selects(selector, it.name()); });
  }

  std::vector<pb::Test> all;

 private:
  absl::flat_hash_map<std::string, size_t> places_;
};

}  // namespace

Collected::Collected(const std::string& file,
                     const std::optional<pb::PytestReply>& reply) {
  if (!reply || reply->outcome() != pb::Run::NO_OUTCOME) {
    uncollected.push_back(file);
    return;
  }
  for (const pb::PytestReply::Item& item : reply->items()) {
    const std::string name =
        item.name().empty() ? file : absl::StrCat(file, "::", item.name());
    if (item.uncollected()) {
      uncollected.push_back(name);
      continue;
    }
    const std::string function = name.substr(0, name.find('[', file.size()));
    std::vector<Case>& known = cases[function];
    if (known.empty()) functions.push_back(function);
    known.push_back(
        {name, item.deselected(), static_cast<uint32_t>(known.size())});
  }
}

size_t Collected::CountCases() const {
  size_t count = 0;
  for (const auto& [function, known] : cases) count += known.size();
  return count;
}

std::vector<std::string> Collected::Renamed(const Collected& other) const {
  std::vector<std::string> renamed;
  for (const auto& [function, known] : cases) {
    const auto theirs = other.cases.find(function);
    if (theirs != other.cases.end() && theirs->second.size() == known.size() &&
        Names(theirs->second) != Names(known)) {
      renamed.push_back(function);
    }
  }
  return renamed;
}

void Collected::NameByPlace(const std::string& function) {
  for (Case& one : cases[function])
    one.name = absl::StrCat(function, "[#", one.index, "]");
}

std::vector<pb::Test> Merge(const std::map<uint32_t, Collected>& by_arm,
                            const std::vector<std::string>& selectors) {
  const Selection selection(selectors);
  Tests tests;
  absl::flat_hash_map<std::string, std::set<uint32_t>> holders;
  for (const auto& [arm, collected] : by_arm | std::views::reverse) {
    for (const std::string& function : collected.functions) {
      const std::vector<Collected::Case>& cases = collected.cases.at(function);
      for (const Collected::Case& one : cases) {
        holders[one.name].insert(arm);
        // A test that all arms deselect is left out, unless it was asked for by
        // name.
        if (one.deselected ? !selection.Names(one.name)
                           : !selection.Has(one.name))
          continue;
        pb::Test& test = tests.Add(one.name);
        test.set_case_index(one.index);
        test.set_case_count(cases.size());
      }
    }
  }
  // Where nothing else stands for what could not be collected, it is a test
  // itself.
  for (const auto& [arm, collected] : by_arm) {
    for (const std::string& part : collected.uncollected) {
      for (const std::string& selector : selectors) {
        const std::string& narrower = Selects(part, selector) ? selector : part;
        if (Selects(selector, narrower) && !tests.AnyUnder(narrower))
          tests.Add(narrower);
      }
    }
  }
  for (pb::Test& test : tests.all) {
    for (const auto& [arm, collected] : by_arm) {
      const auto covers = [&](const std::string& part) {
        return Selects(part, test.name());
      };
      if (holders[test.name()].contains(arm) ||
          std::ranges::any_of(collected.uncollected, covers)) {
        test.add_arms(arm);
      }
    }
  }
  return std::move(tests.all);
}

}  // namespace reprise
