#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "common/report/ci_formats.h"
#include "common/report/render.h"

namespace reprise {
namespace {

std::string PlainJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  options.add_whitespace = true;
  // Maps then come in the order of their keys, so a saved file changes only
  // with its content.
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream out(&sink);
    out.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&out);
  }
  static auto* const kResolver =
      google::protobuf::util::NewTypeResolverForDescriptorPool(
          "", google::protobuf::DescriptorPool::generated_pool());
  std::string json;
  std::ignore = google::protobuf::util::BinaryToJsonString(
      kResolver, absl::StrCat("/", message.GetTypeName()), bytes, &json,
      options);
  return json;
}

// The JSON of a message that has fields, without its braces.
std::string FieldsOf(const google::protobuf::Message& message) {
  const std::string json = PlainJson(message);
  return json.substr(2, json.rfind("\n}") - 2);
}

}  // namespace

std::string ToJson(const google::protobuf::Message& message) {
  const auto* report = dynamic_cast<const pb::Report*>(&message);
  if (report == nullptr) return PlainJson(message);
  pb::Report rest = *report;
  std::string fields;
  const auto hoist = [&fields](const google::protobuf::Message& part) {
    fields += FieldsOf(part) + ",\n";
  };
  if (rest.has_gate()) {
    hoist(rest.gate().baseline());
    rest.mutable_gate()->clear_baseline();
    hoist(rest.gate());
  }
  if (rest.has_review()) hoist(rest.review());
  if (rest.has_explanation()) hoist(rest.explanation());
  if (rest.has_bisection()) hoist(rest.bisection());
  rest.clear_gate();
  rest.clear_review();
  rest.clear_explanation();
  rest.clear_bisection();
  return absl::StrCat("{\n", fields, FieldsOf(rest), "\n}\n");
}

std::string TimingsCsv(const pb::Report& report) {
  std::string csv =
      "work,extra_percent,round,agent,base_wall,base_cpu,head_wall,head_cpu\n";
  for (const pb::Timing& it : report.timings()) {
    absl::StrAppendFormat(&csv, "%s,%d,%d,%d,%.7f,%.7f,%.7f,%.7f\n",
                          CsvCell(it.work()), it.extra_percent(), it.round(),
                          it.agent(), it.base_wall(), it.base_cpu(),
                          it.head_wall(), it.head_cpu());
  }
  return csv;
}

}  // namespace reprise
