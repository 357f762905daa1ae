#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "proto/report.pb.h"

// Reports for other programs. Users' text stays text in each.

namespace reprise {

// A summary that fits into a comment on a pull request.
std::string ToMarkdown(const pb::Report& report);

// What blocks is a failure, and what is unsure is an error.
std::string ToJunit(const pb::Report& report);

std::string ToSarif(const pb::Report& report);

// A line for each row, and one for each other finding.
std::string ToCsv(const pb::Report& report);
// One cell, which a spreadsheet does not take for a formula.
std::string CsvCell(absl::string_view text);

// Workflow commands of GitHub Actions.
std::string ToAnnotations(const pb::Report& report);
// Spells out what GitHub's log would take for a workflow command. JSON keeps
// its meaning.
std::string WithoutWorkflowCommands(absl::string_view text);

}  // namespace reprise
