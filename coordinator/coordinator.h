#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/rpc/connection.h"
#include "coordinator/store/store.h"

namespace reprise {

struct CoordinatorOptions {
  Path data;
  // HOST:PORT, served over TLS. Empty: only this process, and what it admits.
  std::string listen;
  // The address for join strings. Empty: that of `listen`, or this host's name.
  std::string advertise;
  // The owner's own. Empty: a self-signed one, kept in `data`.
  Path certificate;
  Path key;
  Retention retention;
};

// Serves until it is destroyed.
class Coordinator {
 public:
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(
      const CoordinatorOptions& options);
  ~Coordinator();

  // From this process.
  Connection Connect();

  // Serves whoever is at the other end of `socket`. With an embedded
  // coordinator, they have the rights of an agent.
  void Admit(const Fd& socket);

  // Ends a sweep without a verdict.
  void Fail(const std::string& sweep, absl::string_view why);

  // As join strings have it.
  const std::string& address() const;

 private:
  struct Parts;
  explicit Coordinator(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

// Copies a coordinator's store and identity, also while it runs, into a new
// folder that can serve as its data folder.
absl::Status BackUp(const Path& data, const Path& to);

}  // namespace reprise
