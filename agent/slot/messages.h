#pragma once

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>

#include "absl/status/status.h"
#include "common/base/text.h"
#include "proto/run.pb.h"

namespace reprise {

// Messages in both directions over a socket that the caller owns. Each call is
// false once the other end has gone.
class MessageStream {
 public:
  explicit MessageStream(int socket) : socket_(socket), input_(socket) {}

  bool Read(google::protobuf::MessageLite& message) {
    message.Clear();
    return google::protobuf::util::ParseDelimitedFromZeroCopyStream(
        &message, &input_, nullptr);
  }

  bool Write(const google::protobuf::MessageLite& message) const {
    return google::protobuf::util::SerializeDelimitedToFileDescriptor(message,
                                                                      socket_);
  }

 private:
  int socket_;
  google::protobuf::io::FileInputStream input_;
};

// Within an agent, the code of an error says who could do better.
inline pb::Fault ToFault(const absl::Status& error) {
  pb::Fault fault;
  fault.set_message(ValidUtf8(error.message()));
  if (absl::IsInvalidArgument(error)) fault.set_kind(pb::Fault::FATAL);
  if (absl::IsFailedPrecondition(error) || absl::IsResourceExhausted(error)) {
    fault.set_kind(pb::Fault::UNFIT);
  }
  return fault;
}

}  // namespace reprise
