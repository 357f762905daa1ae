#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "agent/runners/suite/harness.h"

// For runners that report on many tests at once.

namespace reprise {

// "group::title::title"
std::string NameOf(const pb::TestCase& test);

// A report's word on each test, and on each group as a whole. A test that is
// there twice fails if either does: a retry looks the same as a namesake.
class Words {
 public:
  explicit Words(const pb::TestCases& report);

  std::optional<pb::TestCase> On(const std::string& name) const;
  bool AnyFailed() const { return any_failed_; }
  // Of all tests together.
  double seconds() const { return seconds_; }

 private:
  absl::flat_hash_map<std::string, pb::TestCase> words_;
  bool any_failed_ = false;
  double seconds_ = 0;
};

// The tests of two reports on one tree. Names that differ between them, as
// those made from the time do, cannot be found again; their group becomes a
// test that stands for them.
Found TestsOf(const pb::TestCases& first, const pb::TestCases& second,
              const std::function<std::string(const pb::TestCase&)>& handle_of);

// These add the cases of JUnit XML, each with one title. An error says what is
// wrong with it.
absl::Status ParseJunit(absl::string_view xml, pb::TestCases& report);
absl::Status ReadJunit(const Path& file, pb::TestCases& report);

}  // namespace reprise
