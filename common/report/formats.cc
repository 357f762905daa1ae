#include <google/protobuf/util/json_util.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "common/report/render.h"

namespace reprise {
namespace {

// A spreadsheet must not take a test's name for a formula.
std::string CsvText(const std::string& text) {
  const bool formula =
      !text.empty() && absl::StrContains("=+-@\t\r", text.front());
  if (!formula && text.find_first_of(",\"\n\r") == std::string::npos)
    return text;
  return absl::StrCat("\"", formula ? "'" : "",
                      absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

}  // namespace

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  options.add_whitespace = true;
  std::string json;
  std::ignore =
      google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

std::string TimingsCsv(const pb::Report& report) {
  std::string csv =
      "work,extra_percent,round,agent,base_wall,base_cpu,head_wall,head_cpu\n";
  for (const pb::Timing& it : report.timings()) {
    absl::StrAppendFormat(&csv, "%s,%d,%d,%d,%.7f,%.7f,%.7f,%.7f\n",
                          CsvText(it.work()), it.extra_percent(), it.round(),
                          it.agent(), it.base_wall(), it.base_cpu(),
                          it.head_wall(), it.head_cpu());
  }
  return csv;
}

}  // namespace reprise
