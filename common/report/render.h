#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "common/report/style.h"
#include "proto/report.pb.h"

// Reports as text. Users' text is made printable on the way.

namespace reprise {

struct ReportView {
  Style style;
  // Every row and failure, rather than those that matter most.
  bool detailed = false;
  // The command that shows the details.
  std::string show_command = "reprise show";
};

std::string Render(const pb::Report& report, const ReportView& view);
// The findings of a gate, an explanation or a bisection. Empty for other
// sweeps.
std::string RenderCauses(const pb::Report& report, const ReportView& view);
std::string Render(const pb::CalibrationReport& calibration);
std::string Render(const pb::PreviewReport& preview);
std::string Render(const pb::SweepList& list);
std::string Render(const pb::FleetStatus& fleet);
std::string Render(const pb::TokenList& tokens);

// With the proto's field names, and zeros written out.
std::string ToJson(const google::protobuf::Message& message);

// A calibration's raw timings.
std::string TimingsCsv(const pb::Report& report);

}  // namespace reprise
