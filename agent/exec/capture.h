#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/digest.h"
#include "common/base/fd.h"
#include "common/base/files.h"

namespace reprise {

class Filters;

// Texts of reprise's own making, and what stands for each in output.
using Substitutions = std::vector<std::pair<std::string, std::string>>;

// Applies substitutions to a stream, also across the borders of its parts.
class Normaliser {
 public:
  explicit Normaliser(Substitutions substitutions);

  // Gives what is ready. With `last`, it holds nothing back.
  std::string Feed(absl::string_view part, bool last = false);

 private:
  Substitutions substitutions_;
  std::vector<std::string> held_;  // For each substitution.
};

// Blanks out, line by line, a test runner's own elapsed time and what the
// user's patterns match.
class LineFilter {
 public:
  explicit LineFilter(std::shared_ptr<const Filters> filters)
      : filters_(std::move(filters)) {}

  // Gives the whole lines that are ready. With `last`, it holds nothing back.
  std::string Feed(const std::string& part, bool last = false);

 private:
  std::shared_ptr<const Filters> filters_;
  std::string held_;
};

// The first and last parts of a stream.
class Excerpt {
 public:
  void Add(absl::string_view part);
  std::string Take();

 private:
  std::string head_;
  std::string tail_;
  uint64_t size_ = 0;
};

// Reads a process's stdout and stderr as they come, in constant memory.
class Capture {
 public:
  struct Output {
    // Of stdout, a zero byte, and stderr. Zero without a spool folder.
    uint64_t fingerprint = 0;
    std::string text;
  };

  // Stderr is hashed after stdout, so much of it waits in a file in
  // `spool_folder`. With none, the output is not hashed.
  static absl::StatusOr<std::unique_ptr<Capture>> Open(
      const Substitutions& substitutions, Path spool_folder = {},
      const std::shared_ptr<const Filters>& filters = nullptr);

  // Stream 0 is stdout, and 1 is stderr.
  int read_end(int stream) const { return streams_[stream].pipe.read.get(); }
  int write_end(int stream) const { return streams_[stream].pipe.write.get(); }

  // Also hands `tap` all of stdout, as it was written.
  void Tap(std::function<void(absl::string_view)> tap) {
    tap_ = std::move(tap);
  }

  // Reads once without waiting. False if there was nothing.
  absl::StatusOr<bool> Pump(int stream);

  // All since the last call. `files` join it, each under its name.
  absl::StatusOr<Output> Take(const std::map<std::string, Path>& files = {});

 private:
  struct Stream {
    Pipe pipe;
    Normaliser normaliser;
    std::optional<LineFilter> filter;
    Excerpt excerpt;
  };
  Capture() = default;
  absl::Status Record(int stream, absl::string_view part, bool last);
  absl::StatusOr<std::string> AddFile(const std::string& name,
                                      const Path& file);
  absl::Status HashStderr();

  std::vector<Stream> streams_;
  std::function<void(absl::string_view)> tap_;
  Path spool_folder_;
  Sha256 hash_;
  std::string unhashed_;
  Fd spool_;
};

}  // namespace reprise
