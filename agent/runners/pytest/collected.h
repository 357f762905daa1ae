#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/pytest.pb.h"

namespace reprise {

// What collecting one file gave in one arm. Names are whole ids.
struct Collected {
  struct Case {
    std::string name;
    bool deselected = false;
    uint32_t index = 0;
  };

  // `reply` is absent if the process gave none.
  Collected(const std::string& file,
            const std::optional<pb::PytestReply>& reply);

  size_t CountCases() const;

  // The functions that have as many cases in `other`, but under other ids.
  std::vector<std::string> Renamed(const Collected& other) const;

  // Calls a function's cases "[#0]", "[#1]" and so on.
  void NameByPlace(const std::string& function);

  // In the order of collection.
  std::vector<std::string> functions;
  absl::flat_hash_map<std::string, std::vector<Case>> cases;
  // The file, or classes in it, that failed or were skipped before giving
  // tests.
  std::vector<std::string> uncollected;
};

// The tests that `selectors` name, each with the arms that have it. An arm that
// could not collect a test's file or class is taken to have the test.
std::vector<pb::Test> Merge(const std::map<uint32_t, Collected>& by_arm,
                            const std::vector<std::string>& selectors);

}  // namespace reprise
