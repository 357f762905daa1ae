#include "coordinator/nightly/changes.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/selector.h"
#include "common/base/text.h"
#include "coordinator/verdicts/rates.h"

namespace reprise {
namespace {

using Kind = pb::Change::Kind;

constexpr int kFreezeWarningDays = 7;
// A little under a day, so that each of a daily schedule's failures is told.
constexpr absl::Duration kErrorPeriod = absl::Hours(20);
constexpr size_t kDetailBytes = 400;

pb::Change ChangeOf(Kind kind, const std::string& test,
                    const std::string& detail) {
  pb::Change change;
  change.set_kind(kind);
  change.set_test(test);
  change.set_detail(ValidUtf8(Abridge(detail, kDetailBytes)));
  return change;
}

// What is wrong with a test tonight.
struct Symptom {
  Kind kind;
  uint32_t bad_runs = 0;
  std::string detail;
};

// These are seen in head's runs alone. The others take a base.
bool IsOfRuns(Kind kind) {
  return kind >= pb::Change::broken && kind <= pb::Change::unstable;
}

uint32_t Ran(const pb::Row& row) {
  return row.head().passes() + row.head().failures();
}

std::string Disagreement(const pb::Instability* instability) {
  if (instability == nullptr ||
      instability->shape() != pb::Instability::follows_agent) {
    return "";
  }
  return "; the machines disagree: " +
         absl::StrJoin(instability->groups(), " against ",
                       [](std::string* out, const auto& group) {
                         *out += absl::StrJoin(group.agents(), ", ");
                       });
}

std::string Times(const pb::Row& row) {
  if (!row.has_p50_ratio()) return absl::StrJoin(row.notes(), "; ");
  return absl::StrFormat(
      "%s -> %s, x%.2f", FormatSeconds(row.base().p50_seconds()),
      FormatSeconds(row.head().p50_seconds()), row.p50_ratio());
}

// What only the comparison with base shows.
std::optional<Symptom> SymptomAgainstBase(const pb::Row& row) {
  if (!row.blocking()) return std::nullopt;
  if (row.verdict() == pb::Row::silenced)
    return Symptom{pb::Change::silenced, 0, "it is skipped or gone"};
  if (row.verdict() == pb::Row::masked)
    return Symptom{pb::Change::masked, 0, Times(row)};
  if (row.verdict() == pb::Row::slower)
    return Symptom{pb::Change::slower, 0, Times(row)};
  return std::nullopt;
}

std::optional<Symptom> SymptomOfRuns(const pb::Row& row,
                                     const pb::Instability* instability) {
  const pb::Tally& head = row.head();
  if (head.failures() > 0) {
    return Symptom{head.passes() > 0 ? pb::Change::flaky : pb::Change::broken,
                   head.failures(),
                   absl::StrCat("passed ", head.passes(), "/", Ran(row),
                                Disagreement(instability),
                                head.failure_kinds().empty()
                                    ? ""
                                    : ": " + head.failure_kinds(0).summary())};
  }
  if (!row.blocking() || SymptomAgainstBase(row)) return std::nullopt;
  if (row.verdict() == pb::Row::flaky && head.retried() > 0) {
    return Symptom{
        pb::Change::flaky, head.retried(),
        "passed only when retried in " + Plural(head.retried(), "run")};
  }
  if (row.verdict() == pb::Row::flaky) {
    // A report describes only its first few instabilities.
    const uint32_t strays =
        instability == nullptr || instability->groups().empty()
            ? head.distinct_fingerprints() - 1
            : head.runs() - instability->groups(0).count();
    return Symptom{
        pb::Change::unstable, strays,
        absl::StrCat(Plural(head.distinct_fingerprints(), "fingerprint"),
                     " in ", Plural(head.runs(), "run"),
                     Disagreement(instability))};
  }
  // It does not build, or differs from the baseline.
  return Symptom{head.runs() == 0 ? pb::Change::broken : pb::Change::unstable,
                 head.runs(), absl::StrJoin(row.notes(), "; ")};
}

// Whether so many runs in a row without an event show that it has become less
// than half as common as `count` in `total` (95%). One clean night is no proof:
// a test that fails one run in 20 passes a whole night in three.
bool HasCeased(uint32_t in_a_row, uint32_t count, uint32_t total) {
  const double rate = std::max(count, 1U) / std::max<double>(total, 1);
  return in_a_row >= PassesToRuleOut(rate / 2);
}

// Whether a test that has `finding` and shows `symptom` is news.
bool IsNews(const pb::Finding& finding, const Symptom& symptom,
            const pb::Row& row, bool fixed_base) {
  if (!IsOfRuns(symptom.kind))
    return symptom.kind != finding.kind() || !fixed_base;
  if (finding.kind() != pb::Change::flaky)
    return symptom.kind != finding.kind();
  return symptom.kind == pb::Change::broken &&
         HasCeased(finding.failing_runs() + Ran(row),
                   finding.runs() - finding.bad_runs(), finding.runs());
}

void Count(const Symptom& symptom, const pb::Row& row, pb::Finding& finding) {
  // Nights of nothing but failure are held back from a flaky test's rate, until
  // they end or show that it is broken.
  if (finding.kind() == pb::Change::flaky &&
      symptom.kind == pb::Change::broken) {
    finding.set_failing_runs(finding.failing_runs() + Ran(row));
  } else {
    finding.set_runs(finding.runs() + finding.clean_runs() +
                     finding.failing_runs() + Ran(row));
    finding.set_bad_runs(finding.bad_runs() + finding.failing_runs() +
                         symptom.bad_runs);
    finding.clear_failing_runs();
  }
  finding.clear_clean_runs();
}

// For a night without a symptom.
std::optional<std::string> Recovery(const pb::Row& row, bool fixed_base,
                                    pb::Finding& finding) {
  if (row.head().passes() == 0) return std::nullopt;
  finding.set_clean_runs(finding.clean_runs() + row.head().passes());
  finding.clear_failing_runs();
  std::string clean =
      absl::StrCat("was ", pb::Change::Kind_Name(finding.kind()), "; ",
                   Plural(finding.clean_runs(), "clean run"), " since");
  if (finding.kind() == pb::Change::silenced) return clean;
  if (IsOfRuns(finding.kind())) {
    if (HasCeased(finding.clean_runs(), finding.bad_runs(), finding.runs()))
      return clean;
  } else if (row.verdict() == pb::Row::faster ||
             (fixed_base && !row.undecided() &&
              row.verdict() > pb::Row::unsure)) {
    return Times(row);
  }
  return std::nullopt;
}

// By test and IsOfRuns: a test may be slower and flaky at once, and get over
// each by itself.
using Findings = std::map<std::pair<std::string, bool>, pb::Finding>;

// A file or folder that cannot be collected has a row in place of its tests'.
// Their findings wait for them, and its own ends when they are back. The other
// findings without a row are of tests that are gone.
void SettleAbsent(const pb::Report& report, const Findings& absent,
                  Changes& changes, pb::ScheduleMemory& memory) {
  if (absent.empty()) return;
  std::vector<std::string> failing;
  absl::flat_hash_set<absl::string_view> collected;
  for (const pb::Row& row : report.tests()) {
    if (row.head().failures() > 0 && row.head().passes() == 0)
      failing.push_back(row.test());
    if (row.head().runs() == 0) continue;
    for (const absl::string_view holder : SelectorsOf(row.test()))
      collected.insert(holder);
  }
  const Selection hidden(failing);
  for (const auto& [key, finding] : absent) {
    if (hidden.Has(finding.test())) {
      *memory.add_findings() = finding;
    } else if (finding.kind() == pb::Change::broken &&
               collected.contains(finding.test())) {
      changes.push_back(ChangeOf(pb::Change::recovered, finding.test(),
                                 "its tests are collected again"));
    }
  }
}

}  // namespace

bool IsFinding(const pb::Change& change) {
  return change.kind() >= pb::Change::broken &&
         change.kind() <= pb::Change::slower;
}

Changes CompareTests(const pb::Report& report, const pb::Night& night,
                     bool fixed_base, pb::ScheduleMemory& memory) {
  std::map<std::string, const pb::Instability*> unstable;
  for (const pb::Instability& it : report.gate().unstable())
    unstable[it.test()] = &it;
  Findings known;
  for (pb::Finding& it : *memory.mutable_findings())
    known[{it.test(), IsOfRuns(it.kind())}] = std::move(it);
  memory.clear_findings();

  Changes changes;
  for (const pb::Row& row : report.tests()) {
    // Between a commit and itself, a difference is chance.
    const auto against_base = !night.base().empty() &&
                                      night.base() == night.commit() &&
                                      row.has_base()
                                  ? std::nullopt
                                  : SymptomAgainstBase(row);
    const bool hushed =
        against_base && against_base->kind != pb::Change::slower;
    const auto instability = unstable.find(row.test());
    const auto in_runs = SymptomOfRuns(
        row, instability == unstable.end() ? nullptr : instability->second);
    for (const bool of_runs : {true, false}) {
      const std::optional<Symptom>& symptom = of_runs ? in_runs : against_base;
      auto earlier = known.extract({row.test(), of_runs});
      pb::Finding finding = earlier ? earlier.mapped() : pb::Finding();
      // A test that was masked or silenced has not recovered.
      if (!symptom && (!earlier || (of_runs && hushed))) continue;
      if (symptom) {
        if (!earlier || IsNews(finding, *symptom, row, fixed_base)) {
          changes.push_back(
              ChangeOf(symptom->kind, row.test(), symptom->detail));
          finding.Clear();
          finding.set_test(row.test());
          finding.set_kind(symptom->kind);
          finding.set_night(night.number());
          finding.set_commit(night.commit());
        }
        Count(*symptom, row, finding);
      } else if (const auto how = Recovery(row, fixed_base, finding)) {
        changes.push_back(ChangeOf(pb::Change::recovered, row.test(), *how));
        continue;
      }
      *memory.add_findings() = std::move(finding);
    }
  }
  SettleAbsent(report, known, changes, memory);
  memory.set_commit(night.commit());
  return changes;
}

Changes CompareFreezes(const std::vector<pb::Freeze>& freezes,
                       absl::CivilDay today, pb::ScheduleMemory& memory) {
  std::set<std::string> told;
  for (const pb::Change& change : memory.freezes())
    told.insert(change.SerializeAsString());
  memory.clear_freezes();
  Changes changes;
  for (const pb::Freeze& freeze : freezes) {
    absl::CivilDay last;
    if (!absl::ParseCivilTime(freeze.expires(), &last) ||
        last - today > kFreezeWarningDays) {
      continue;
    }
    const pb::Change& change = *memory.add_freezes() = ChangeOf(
        last < today ? pb::Change::freeze_expired : pb::Change::freeze_expiring,
        freeze.test(),
        absl::StrCat("its last day is ", freeze.expires(),
                     "; owner: ", freeze.owner()));
    if (!told.contains(change.SerializeAsString())) changes.push_back(change);
  }
  return changes;
}

Changes CompareErrors(const std::string& error, absl::Time now,
                      pb::ScheduleMemory& memory) {
  // The agent, and the logs after the first line, differ from night to night.
  std::string gist = error.substr(0, error.find('\n'));
  RE2::Replace(&gist, "^on .*?: ", "");
  const bool is_new = std::exchange(*memory.mutable_error(), gist) != gist;
  if (!is_new &&
      (error.empty() ||
       now - absl::FromUnixSeconds(memory.error_told()) < kErrorPeriod))
    return {};
  memory.set_error_told(absl::ToUnixSeconds(now));
  return {ChangeOf(
      error.empty() ? pb::Change::runs_again : pb::Change::could_not_run, "",
      gist)};
}

}  // namespace reprise
