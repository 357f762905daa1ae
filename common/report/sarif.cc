#include <google/protobuf/util/json_util.h>

#include <array>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "common/base/digest.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/report/ci_formats.h"
#include "common/report/findings.h"
#include "proto/sarif.pb.h"

namespace reprise {
namespace {

std::string Uri(absl::string_view path) {
  std::string uri;
  for (const char c : path) {
    if (absl::ascii_isalnum(c) || absl::StrContains("/-._~", c)) {
      uri += c;
    } else {
      absl::StrAppendFormat(&uri, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return uri;
}

// In a message, "[text](target)" is a link.
std::string WithoutLinks(absl::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"](", "] ("}});
}

}  // namespace

std::string ToSarif(const pb::Report& report) {
  pb::Sarif sarif;
  sarif.set_schema("https://json.schemastore.org/sarif-2.1.0.json");
  sarif.set_version("2.1.0");
  pb::Sarif::Run& run = *sarif.add_runs();
  pb::Sarif::Tool::Driver& driver = *run.mutable_tool()->mutable_driver();
  driver.set_name("reprise");
  pb::Sarif::Invocation& invocation = *run.add_invocations();
  invocation.set_exit_code(report.summary().exit_status());
  invocation.set_execution_successful(invocation.exit_code() != kExitNoVerdict);
  std::set<std::string> rules;
  for (const Finding& finding : AllFindings(report)) {
    if (finding.level == Finding::kFine) break;
    if (finding.level == Finding::kNotice && finding.file.empty()) continue;
    if (rules.insert(finding.kind).second) {
      pb::Sarif::Rule& rule = *driver.add_rules();
      rule.set_id(finding.kind);
      rule.mutable_short_description()->set_text("reprise: " + finding.kind);
    }
    pb::Sarif::Result& result = *run.add_results();
    result.set_rule_id(finding.kind);
    result.set_level(std::array{"error", "warning", "note"}[finding.level]);
    result.mutable_message()->set_text(
        WithoutLinks(absl::StrCat(finding.subject, ": ", finding.Message())));
    (*result.mutable_partial_fingerprints())["reprise/v1"] =
        KeyOf({finding.kind, finding.subject});
    // GitHub refuses a result without a place.
    auto& place = *result.add_locations()->mutable_physical_location();
    place.mutable_artifact_location()->set_uri(
        finding.file.empty() ? "reprise.toml" : Uri(finding.file));
    place.mutable_region()->set_start_line(finding.line);
  }
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.add_whitespace = true;
  std::string json;
  std::ignore =
      google::protobuf::util::MessageToJsonString(sarif, &json, options);
  return json;
}

}  // namespace reprise
