#include "cli/review/recent_sweeps.h"

#include "common/base/status.h"

namespace reprise {

absl::Status VisitRecentSweeps(
    Client& client, const std::string& project, size_t most,
    const std::function<bool(const pb::Report&)>& visit) {
  constexpr uint32_t kListed = 1'000;
  ASSIGN_OR_RETURN(const pb::SweepList list, client.List(kListed));
  for (const pb::SweepList::Entry& entry : list.sweeps()) {
    const pb::Summary& it = entry.summary();
    if (it.project() != project || it.state() != pb::Summary::finished ||
        it.tests() == 0 || (it.kind() != "sweep" && !it.kind().empty())) {
      continue;
    }
    ASSIGN_OR_RETURN(const pb::Report report, client.Show(entry.id()));
    if (!visit(report) || --most == 0) break;
  }
  return absl::OkStatus();
}

}  // namespace reprise
