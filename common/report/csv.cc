#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "common/report/ci_formats.h"
#include "common/report/findings.h"
#include "common/report/render.h"

namespace reprise {
namespace {

std::string Number(bool present, double value) {
  return present ? absl::StrCat(",", value) : ",";
}

std::string Cells(const pb::Tally& tally, bool present) {
  std::string cells;
  for (const uint32_t count :
       {tally.runs(), tally.passes(), tally.failures(), tally.skips()}) {
    cells += present ? absl::StrCat(",", count) : ",";
  }
  for (const double seconds :
       {tally.min_seconds(), tally.p50_seconds(), tally.max_seconds()}) {
    cells += Number(tally.has_p50_seconds(), seconds);
  }
  return cells;
}

std::string Line(const Finding& finding, const pb::Row& row) {
  return absl::StrCat(
      CsvCell(finding.subject), ",", CsvCell(finding.kind),
      finding.level == Finding::kBlocks ? ",true" : ",false",
      Cells(row.base(), row.has_base()), Cells(row.head(), row.has_head()),
      Number(row.has_p50_ratio(), row.p50_ratio()),
      Number(row.has_min_ratio(), row.min_ratio()), ",",
      CsvCell(absl::StrReplaceAll(finding.Message(), {{"\n", "; "}})), "\n");
}

}  // namespace

std::string CsvCell(absl::string_view text) {
  std::string cell = Printable(text);
  const size_t first = cell.find_first_not_of(" \n");
  const bool formula =
      first != std::string::npos && absl::StrContains("=+-@\t", cell[first]);
  if (!formula && cell.find_first_of(",;\t\"\n") == std::string::npos)
    return cell;
  return absl::StrCat("\"", formula ? "'" : "",
                      absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

std::string ToCsv(const pb::Report& report) {
  if (report.has_calibration()) return TimingsCsv(report);
  std::string csv = "test,verdict,blocking";
  for (const char* arm : {"base", "head"}) {
    for (const char* column : {"runs", "passes", "failures", "skips",
                               "min_seconds", "p50_seconds", "max_seconds"}) {
      absl::StrAppend(&csv, ",", arm, "_", column);
    }
  }
  csv += ",p50_ratio,min_ratio,message\n";
  for (const Finding& finding : AllFindings(report)) {
    csv += Line(finding, finding.row != nullptr ? *finding.row
                                                : pb::Row::default_instance());
  }
  return csv;
}

}  // namespace reprise
