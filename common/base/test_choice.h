#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "proto/run.pb.h"
#include "proto/spec.pb.h"

namespace re2 {
class RE2;
}

namespace reprise {

// Besides the paths and ids of selector.h, suites have two kinds of selector:
// "::PATTERN" is a pattern in the spelling of a test's own runner, and
// "FOLDER::" is a Go package without those below it.
inline constexpr absl::string_view kPatternMark = "::";

// Whether a value of --gtest_filter selects the test "Suite.Name".
bool GtestFilterSelects(absl::string_view filter, absl::string_view name);

// The tests that some selectors stand for, under any runner. The execution
// must outlive it.
class TestChoice {
 public:
  template <typename Strings>
  TestChoice(const pb::Execution& execution, const Strings& selectors)
      : execution_(execution) {
    for (const auto& selector : selectors) Add(selector);
  }

  // Also asks the filter that -k gave the test's suite.
  bool Has(const pb::Test& test) const;

  // Whether a test may be chosen whose name is `name` or goes on from it.
  bool MayHaveUnder(const std::string& name, uint32_t suite) const;

  // The selectors for which Has was never true, as a person would type them.
  std::vector<std::string> Unmatched() const;

  const std::vector<std::string>& selectors() const { return selectors_; }

 private:
  void Add(const std::string& selector);
  bool Finds(absl::string_view pattern, absl::string_view text) const;
  bool NameMatches(const std::string& runner, absl::string_view pattern,
                   absl::string_view name) const;
  bool Matches(const std::string& runner, const std::string& pattern,
               const pb::Test& test) const;

  const pb::Execution& execution_;
  std::vector<std::string> selectors_;
  absl::flat_hash_set<std::string> paths_;
  // What the ids among them begin with.
  absl::flat_hash_set<std::string> above_;
  std::vector<std::string> patterns_;
  mutable absl::flat_hash_set<std::string> matched_;
  mutable std::map<std::string, std::shared_ptr<const re2::RE2>> compiled_;
};

}  // namespace reprise
