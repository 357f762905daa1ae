#pragma once

#include <map>
#include <string>

#include "common/rpc/connection.h"
#include "proto/report.pb.h"

namespace reprise {

// The sweep's page of the dashboard, as one file that works offline. It plots
// the runs of the tests that `series` names.
std::string RenderHtml(const pb::Report& report,
                       const std::map<std::string, pb::RunSeries>& series);

// The runs to pass to RenderHtml: those of the findings first, up to a bound
// that keeps the file small. A test whose runs cannot be had is left out.
std::map<std::string, pb::RunSeries> FetchSeries(const pb::Report& report,
                                                 const Connection& connection);

}  // namespace reprise
