#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "proto/report.pb.h"

namespace reprise {

class Database;

// The tokens of a coordinator. Only a hash of each secret is stored. Any thread
// may use it, and it sees at once what other processes change.
class Tokens {
 public:
  static absl::StatusOr<std::unique_ptr<Tokens>> Open(const Path& data);
  ~Tokens();

  // Gives the secret. No two live tokens have the same name.
  absl::StatusOr<std::string> Create(const pb::Token& token);
  absl::Status Revoke(const std::string& name);
  // Forgets it. Unlike revoking, this leaves its sweeps running.
  absl::Status Remove(const std::string& name);
  absl::StatusOr<pb::TokenList> List();

  // Gives kUnauthenticated for a secret that is unknown, revoked or expired.
  absl::StatusOr<pb::Token> Check(absl::string_view secret);

 private:
  explicit Tokens(std::unique_ptr<Database> database);

  std::mutex mutex_;
  std::unique_ptr<Database> database_;
};

// Neither revoked nor expired.
bool IsLive(const pb::Token& token);

bool MaySee(const pb::Token& token, const std::string& project);

// The name of the token with which a schedule submits, which no other can have.
std::string ScheduleTokenName(const std::string& schedule,
                              const std::string& id);
// The schedule whose token it is, or nothing.
std::string ScheduleOf(const pb::Token& token);

}  // namespace reprise
