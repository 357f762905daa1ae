#include "coordinator/web/html_report.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/report/render.h"
#include "coordinator/web/page.h"
#include "proto/service.grpc.pb.h"

namespace reprise {
namespace {

constexpr size_t kMostTests = 200;
constexpr int kMostPoints = 50'000;
constexpr std::chrono::seconds kPatience(30);

}  // namespace

std::string RenderHtml(const pb::Report& report,
                       const std::map<std::string, pb::RunSeries>& series) {
  const auto entry = [](std::string* out, const auto& it) {
    absl::StrAppend(out, "[", JsonString(it.first), ",", CompactJson(it.second),
                    "]");
  };
  return Page(
      absl::StrCat(R"({"report":)", CompactJson(report), R"(,"series":[)",
                   absl::StrJoin(series, ",", entry), "]}"),
      report.has_error() ? Printable(report.error())
                         : Render(report, {Style(false)}));
}

std::map<std::string, pb::RunSeries> FetchSeries(const pb::Report& report,
                                                 const Connection& connection) {
  std::vector<const pb::Row*> rows(report.tests().pointer_begin(),
                                   report.tests().pointer_end());
  std::ranges::stable_sort(rows, {}, [](const pb::Row* row) {
    return std::pair(!row->blocking(), row->verdict());
  });
  rows.resize(std::min(rows.size(), kMostTests));

  std::map<std::string, pb::RunSeries> all;
  pb::Sweeps::Stub stub(connection.channel());
  const auto deadline = std::chrono::system_clock::now() + kPatience;
  int points = 0;
  for (const pb::Row* row : rows) {
    pb::RunName name;
    name.set_sweep(report.id());
    name.set_test(row->test());
    const auto context = connection.NewContext();
    context->set_deadline(deadline);
    pb::RunSeries series;
    if (!stub.Series(context.get(), name, &series).ok()) continue;
    points += series.points_size();
    all[row->test()] = std::move(series);
    if (points >= kMostPoints) break;
  }
  return all;
}

}  // namespace reprise
