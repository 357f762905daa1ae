#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "common/base/selector.h"
#include "common/base/source_file.h"
#include "common/base/text.h"
#include "common/report/ci_formats.h"
#include "common/report/findings.h"

namespace reprise {
namespace {

// XML has no way to write control characters, U+FFFE or U+FFFF.
std::string XmlText(absl::string_view bytes) {
  return absl::StrReplaceAll(Printable(bytes),
                             {{"\xEF\xBF\xBE", "?"}, {"\xEF\xBF\xBF", "?"}});
}

void Set(pugi::xml_node node, const char* name, absl::string_view value) {
  node.append_attribute(name) = XmlText(value).c_str();
}

const char* ElementFor(const Finding& finding) {
  if (finding.level == Finding::kBlocks) return "failure";
  if (finding.level == Finding::kUnsure) return "error";
  // What did not pass on head must not be shown as passed.
  const bool passed = finding.row != nullptr ? finding.row->head().passes() > 0
                                             : finding.level == Finding::kFine;
  return passed ? "system-out" : "skipped";
}

}  // namespace

std::string ToJunit(const pb::Report& report) {
  pugi::xml_document document;
  pugi::xml_node suites = document.append_child("testsuites");
  pugi::xml_node suite = suites.append_child("testsuite");
  std::map<std::string, int> counts;
  const std::vector<Finding> findings = AllFindings(report);
  for (const Finding& finding : findings) {
    const pb::Row* row = finding.row;
    pugi::xml_node one = suite.append_child("testcase");
    Set(one, "classname",
        row != nullptr ? std::string(FileOf(finding.subject))
                       : "reprise." + finding.kind);
    Set(one, "name", finding.subject);
    const absl::string_view file =
        row != nullptr ? SourceFileOf(row->test()) : finding.file;
    if (!file.empty()) Set(one, "file", file);
    Set(one, "time",
        absl::StrFormat("%.6f",
                        row != nullptr ? row->head().p50_seconds() : 0));
    const std::string element = ElementFor(finding);
    ++counts[element];
    pugi::xml_node result = one.append_child(element.c_str());
    const std::string start = finding.kind + ": ";
    if (element != "system-out")
      Set(result, "message", start + finding.headline);
    if (finding.level <= Finding::kUnsure) Set(result, "type", finding.kind);
    result.text() =
        XmlText(absl::StrCat(start, finding.Message(), "\n", finding.output))
            .c_str();
  }
  for (const pugi::xml_node node : {suites, suite}) {
    Set(node, "name", "reprise");
    Set(node, "tests", absl::StrCat(findings.size()));
    Set(node, "failures", absl::StrCat(counts["failure"]));
    Set(node, "errors", absl::StrCat(counts["error"]));
    Set(node, "time", absl::StrFormat("%.3f", report.summary().seconds()));
  }
  Set(suite, "skipped", absl::StrCat(counts["skipped"]));
  std::ostringstream out;
  document.save(out, "  ");
  return out.str();
}

}  // namespace reprise
