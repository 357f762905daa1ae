#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace reprise::touched {

// What a change did inside one Python file.
struct Edit {
  struct Test {
    // "test_send", "TestMail" or "TestMail::test_send".
    std::string name;
    std::string why;
    // The first and last line of each changed part that it uses, on head.
    std::vector<std::pair<uint32_t, uint32_t>> lines;
  };
  // Only comments, docstrings or layout differ.
  bool same_code = false;
  // The tests in it that are touched. Empty if any of them may be.
  std::vector<Test> tests;
};

Edit CompareSources(absl::string_view base, absl::string_view head);

}  // namespace reprise::touched
