#include "coordinator/strategies/review.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/exit_status.h"
#include "common/base/selector.h"
#include "common/base/source_file.h"

namespace reprise {
namespace {

constexpr size_t kMostSuspects = 3;
// Fewer runs than a sweep ever gives a test by choice.
constexpr uint32_t kLeastRuns = 5;

// An entry of Pick.files.
struct Place {
  explicit Place(absl::string_view entry) : file(entry) {
    const size_t colon = entry.rfind(':');
    const std::pair<absl::string_view, absl::string_view> lines =
        absl::StrSplit(entry.substr(colon + 1), '-');
    if (colon != absl::string_view::npos &&
        absl::SimpleAtoi(lines.first, &first) &&
        absl::SimpleAtoi(lines.second, &last)) {
      file = entry.substr(0, colon);
    }
  }
  absl::string_view file;
  uint32_t first = 0;
  uint32_t last = UINT32_MAX;
};

bool IsAboutTime(const pb::Row& row) {
  return row.verdict() == pb::Row::masked || row.verdict() == pb::Row::slower;
}

bool MayCause(const pb::Hit& hit, const pb::Row& row) {
  if (hit.class_() == "benign" || hit.rule() == "assertion") return false;
  return (hit.rule() == "skip") == (row.verdict() == pb::Row::silenced);
}

// For a test that was not picked, of which only the place is known.
bool MayReach(const std::string& test, const pb::Hit& hit) {
  if (hit.class_() == "product") return true;
  const absl::string_view folder = FolderOf(hit.file());
  if (hit.file().ends_with("_test.go") && FileOf(test) != test)
    return FileOf(test) == (folder.empty() ? "." : folder);
  return SourceFileOf(test).empty() || hit.file() == FileOf(test) ||
         (hit.file().ends_with("conftest.py") && Selects(folder, test));
}

bool Reaches(const std::vector<const pb::Pick*>& picks, const pb::Row& row,
             const pb::Hit& hit) {
  if (picks.empty()) return MayReach(row.test(), hit);
  return std::ranges::any_of(picks, [&](const pb::Pick* pick) {
    return std::ranges::any_of(pick->files(), [&](const std::string& entry) {
      if (!entry.starts_with(hit.file())) return false;
      const Place place(entry);
      return place.file == hit.file() && place.first <= hit.line() &&
             hit.line() <= place.last;
    });
  });
}

// A sleep spends time itself, a retry may, and a timeout only allows it.
int RankOf(const pb::Hit& hit) {
  if (hit.rule() == "sleep") return 0;
  return hit.rule() == "timeout" ? 2 : 1;
}

void AddSuspects(const pb::Review& review,
                 const std::vector<const pb::Pick*>& picks, pb::Row& row) {
  if (!IsAboutTime(row) && row.verdict() != pb::Row::silenced) return;
  for (const int rank : {0, 1, 2}) {
    for (const pb::Hit& hit : review.hits()) {
      if (std::cmp_equal(row.suspects_size(), kMostSuspects)) return;
      if (RankOf(hit) == rank && MayCause(hit, row) &&
          Reaches(picks, row, hit)) {
        *row.add_suspects() = hit;
      }
    }
  }
}

// Why a freeze leaves a verdict standing; empty if it lifts it.
std::string Objection(const pb::Freeze& freeze, const pb::Row& row) {
  const std::string& verdict = pb::Row::Verdict_Name(row.verdict());
  if (freeze.state() == pb::Freeze::expired)
    return "ended on " + freeze.expires();
  if (!IsAboutTime(row) && !std::ranges::contains(freeze.waives(), verdict))
    return "does not waive " + verdict;
  if (!freeze.has_max_p50_ratio()) return "";
  if (row.p50_ratio() > freeze.max_p50_ratio())
    return absl::StrFormat("allows only x%g", freeze.max_p50_ratio());
  return IsAboutTime(row) && !row.has_p50_ratio()
             ? "has a cap, and the times could not be compared"
             : "";
}

// Whether it lifts the row's verdict.
bool Apply(pb::Freeze& freeze, pb::Row& row) {
  if (freeze.test() == row.test() && !row.has_head())
    freeze.set_test_gone(true);
  *row.mutable_freeze() = freeze;
  if (!row.blocking() && row.verdict() != pb::Row::unsure) return false;
  const std::string objection = Objection(freeze, row);
  if (!objection.empty()) {
    row.add_notes(
        absl::StrCat("the freeze of ", freeze.owner(), " ", objection));
    return false;
  }
  row.set_blocking(false);
  row.add_notes(absl::StrCat("frozen by ", freeze.owner(), " through ",
                             freeze.expires(), ": ", freeze.reason()));
  return true;
}

// Changed files whose picks gave no evidence are as good as unmapped.
void AddUntested(const std::set<const pb::Pick*>& borne_out,
                 pb::Review& review) {
  std::map<absl::string_view, bool> tested;
  for (const pb::Pick& pick : review.picks()) {
    for (const std::string& entry : pick.files())
      tested[Place(entry).file] |= borne_out.contains(&pick);
  }
  for (const std::string& file : review.unmapped()) tested.erase(file);
  for (const auto& [file, is_tested] : tested) {
    if (!is_tested) review.add_unmapped(std::string(file));
  }
}

// Gives the number of rows that leave doubt.
size_t JoinRows(pb::Report& report) {
  pb::Review& review = *report.mutable_review();
  absl::flat_hash_map<absl::string_view, const pb::Pick*> picks;
  for (const pb::Pick& pick : review.picks()) {
    if (!pick.left_out()) picks[pick.selector()] = &pick;
  }
  absl::flat_hash_map<absl::string_view, pb::Freeze*> freezes;
  for (pb::Freeze& freeze : *review.mutable_freezes()) {
    freezes[freeze.test()] = &freeze;
    // "./tests" may be a command or a folder.
    freezes.try_emplace(absl::StripPrefix(freeze.test(), "./"), &freeze);
  }
  std::set<const pb::Pick*> borne_out;
  size_t doubts = 0;
  for (pb::Row& row : *report.mutable_tests()) {
    std::vector<const pb::Pick*> own;
    pb::Freeze* freeze = nullptr;
    for (const absl::string_view selector : SelectorsOf(row.test())) {
      if (picks.contains(selector)) own.push_back(picks.at(selector));
      if (freeze == nullptr && freezes.contains(selector))
        freeze = freezes.at(selector);
    }
    if (!own.empty()) row.set_picked(own.front()->why());
    AddSuspects(review, own, row);
    // A test that is skipped, or that fails either way, says nothing of the
    // code that it imports.
    for (const pb::Pick* pick : own) {
      if (pick->distance() == 0 || row.head().passes() > 0 || row.blocking() ||
          row.verdict() == pb::Row::unsure) {
        borne_out.insert(pick);
      }
    }
    const bool lifted = freeze != nullptr && Apply(*freeze, row);
    const bool cut_short =
        !own.empty() && row.undecided() && row.head().runs() < kLeastRuns;
    if (!lifted && (row.verdict() == pb::Row::unsure || cut_short)) ++doubts;
  }
  AddUntested(borne_out, review);
  return doubts;
}

}  // namespace

void ApplyReview(pb::Report& report) {
  const size_t doubts = JoinRows(report);
  const pb::Review& review = report.review();
  const auto guards = [&](int status) {
    return std::ranges::count(review.guards(), status, &pb::Guard::exit_status);
  };
  pb::Summary& summary = *report.mutable_summary();
  summary.set_blocking(
      std::ranges::count_if(report.tests(), &pb::Row::blocking) +
      std::ranges::count(review.freezes(), pb::Freeze::expired,
                         &pb::Freeze::state) +
      std::ranges::count_if(review.hits(),
                            [&](const pb::Hit& hit) {
                              return review.hits_block() &&
                                     hit.class_() != "benign";
                            }) +
      guards(kExitBlocked));
  // Only a sweep of picked tests can have none.
  const bool nothing_passed =
      !report.tests().empty() &&
      std::ranges::none_of(report.tests(), [](const pb::Row& row) {
        return row.head().passes() > 0;
      });
  if (nothing_passed && summary.blocking() == 0)
    report.add_notes("No test passed on head, so this is no evidence for it.");
  if (!review.unmapped().empty()) {
    report.add_notes(
        "For unmapped code, add a test, name the tests on the command line, or "
        "say which it has or that it needs none with [[touches]] in "
        "reprise.toml.");
  }
  if (guards(kExitNoVerdict) > 0) {
    summary.set_exit_status(kExitNoVerdict);
  } else if (summary.blocking() > 0) {
    summary.set_exit_status(kExitBlocked);
  } else if (nothing_passed || doubts > 0 || guards(kExitUnsure) > 0 ||
             !review.unmapped().empty()) {
    summary.set_exit_status(kExitUnsure);
  }
}

}  // namespace reprise
