#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "proto/history.pb.h"

namespace reprise {

class Database;

// Answers the calls of proto/history.proto. Any thread may use it. It has a
// connection of its own, made on first use, so it never holds up the engine.
class History {
 public:
  explicit History(Path data);
  ~History();

  // A project that `token` may not see is one without a history.
  absl::StatusOr<pb::ProjectList> Projects(const pb::Token& token,
                                           const pb::HistoryRequest& request);
  absl::StatusOr<pb::Ranking> Rank(const pb::Token& token,
                                   const pb::HistoryRequest& request);
  absl::StatusOr<pb::TestHistory> Timeline(const pb::Token& token,
                                           const pb::HistoryRequest& request);

 private:
  absl::Status Read(const std::function<void(Database&)>& queries);

  Path data_;
  std::mutex mutex_;
  std::unique_ptr<Database> database_;
};

}  // namespace reprise
