#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "proto/trace.pb.h"

namespace reprise {

// What the processes of a recorded command have left in a folder, a file each.
// agent/runners/trace/_reprise_trace_record.py describes the lines.
class Spool {
 public:
  // Makes the folder ready for them.
  static absl::Status Prepare(const Path& folder);
  static absl::StatusOr<Spool> Read(const Path& folder);

  uint32_t calls() const { return calls_; }
  const std::map<std::string, uint32_t>& functions() const {
    return functions_;
  }
  // Why there can be no trace.
  const std::set<std::string>& refusals() const { return refusals_; }
  // What made calls side by side: "threads", "async tasks", "subprocesses".
  const std::set<std::string>& overlaps() const { return overlaps_; }
  // Why the calls might not replay, even so.
  const std::set<std::string>& doubts() const { return doubts_; }
  // One that imported a watched module. Empty if none did.
  const std::string& python() const { return python_; }

  // Each process's calls come together, and those of a fork where it began.
  absl::Status WriteTrace(pb::TraceConditions conditions,
                          const Path& file) const;

 private:
  absl::StatusOr<bool> Survey(const std::string& name);
  void Copy(const std::string& name, const std::string& process,
            std::string& heading, std::ostream& out) const;

  Path folder_;
  // The processes that made calls, or whose forks did.
  std::set<std::string> busy_;
  std::vector<std::string> first_processes_;
  int callers_ = 0;
  uint32_t calls_ = 0;
  std::map<std::string, uint32_t> functions_;
  std::set<std::string> refusals_;
  std::set<std::string> overlaps_;
  std::set<std::string> doubts_;
  std::vector<std::string> roots_;
  std::string python_;
};

// On one line, with the proto's field names.
std::string SparseJson(const google::protobuf::Message& message);

}  // namespace reprise
