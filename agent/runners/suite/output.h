#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/files.h"
#include "proto/runners.pb.h"

// Reading what test runners print and write. All of it may be cut short, or
// mixed with anything that a test prints.

namespace reprise {

// Keeps the lines of a stream that hold a mark, in bounded memory.
class LineKeeper {
 public:
  LineKeeper(std::string mark, std::vector<std::string>& lines)
      : mark_(std::move(mark)), lines_(lines) {}

  void Add(absl::string_view part);

 private:
  void Keep();

  std::string mark_;
  std::vector<std::string>& lines_;
  std::string line_;
  size_t bytes_ = 0;
};

// The start of a message on one line, less what differs from run to run.
std::string Summarise(absl::string_view message);

// A clock of whole milliseconds makes 0 or 1 ms of a quick test. Below 20 ticks
// a test counts as taking that long, or `most_seconds` if that is less.
double TimeOf(const pb::TestCase& word, double most_seconds);

pb::TestCase NewCase(pb::TestCase::Outcome outcome, absl::string_view message);

// Reads a file that a run wrote. A link or a pipe in its place is refused.
absl::StatusOr<std::string> ReadReport(const Path& file);

// Fields that `message` lacks are passed over.
absl::Status ParseJson(const std::string& text,
                       google::protobuf::Message& message);

}  // namespace reprise
