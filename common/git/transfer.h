#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "common/git/object_store.h"
#include "proto/service.pb.h"

namespace reprise {

// One end of a stream. Each call is false once the stream has ended.
struct TransferStream {
  std::function<bool(pb::Transfer*)> read;
  std::function<bool(const pb::Transfer&)> write;

  template <typename Stream>
  static TransferStream Over(Stream& stream) {
    return {[&stream](pb::Transfer* message) { return stream.Read(message); },
            [&stream](const pb::Transfer& message) {
              return stream.Write(message);
            }};
  }
};

struct TransferSize {
  uint64_t objects = 0;
  uint64_t bytes = 0;
};

// Sends those objects of the execution's arms that the other end lacks. With
// `measure_only` it sends no pack, and tells what it would have sent.
absl::StatusOr<TransferSize> SendObjects(const ObjectStore& store,
                                         const pb::Execution& execution,
                                         const TransferStream& stream,
                                         bool measure_only = false);

absl::Status ReceiveObjects(ObjectStore& store, const TransferStream& stream);

bool HasObjects(const ObjectStore& store, const pb::Execution& execution);

// Drops the variables that tie git to one repository, as a hook has them.
Environment WithoutGitLocation(Environment environment);

}  // namespace reprise
