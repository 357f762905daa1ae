#include "common/base/json.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include "common/base/text.h"

namespace reprise {

std::string CompactJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  std::ignore =
      google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

std::string JsonString(absl::string_view text) {
  google::protobuf::StringValue value;
  value.set_value(ValidUtf8(text));
  return CompactJson(value);
}

}  // namespace reprise
