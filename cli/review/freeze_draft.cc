#include "cli/review/freeze_draft.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/review/recent_sweeps.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/freeze/day.h"
#include "review/freeze/freeze_file.h"

namespace reprise {
namespace {

constexpr size_t kSweepsToSearch = 20;
// Over the ratio that was measured, so that the next sweep's noise fits.
constexpr double kHeadroom = 1.25;

// The worst of the rows that `test` selects, in the last sweep that has any.
absl::StatusOr<std::optional<pb::Row>> LastRow(const Settings& settings,
                                               const UserRepository& repository,
                                               const std::string& test) {
  ASSIGN_OR_RETURN(const bool local, settings.Switch("local"));
  ASSIGN_OR_RETURN(Client client, Client::ForReading(local));
  std::optional<pb::Row> worst;
  const auto rank = [](const pb::Row& row) {
    return std::pair(row.verdict() <= pb::Row::unsure, row.p50_ratio());
  };
  RETURN_IF_ERROR(VisitRecentSweeps(
      client, settings.Text("project", repository.project()), kSweepsToSearch,
      [&](const pb::Report& report) {
        for (const pb::Row& row : report.tests()) {
          if (Selects(test, row.test()) && (!worst || rank(row) > rank(*worst)))
            worst = row;
        }
        return !worst;
      }));
  return worst;
}

void FillFrom(const pb::Row& row, pb::Freeze& freeze) {
  std::string reason = pb::Row::Verdict_Name(row.verdict());
  if (row.has_p50_ratio()) {
    absl::StrAppendFormat(
        &reason, ": %s to %s (x%.3g)", FormatSeconds(row.base().p50_seconds()),
        FormatSeconds(row.head().p50_seconds()), row.p50_ratio());
    const double ratio = std::max(row.p50_ratio(), 1.0);
    double most = std::max(ratio, row.p50_ratio_interval().high());
    // Where only some runs retry, the next median may well be one of those.
    if (row.verdict() == pb::Row::masked && ratio < 2) {
      reason += ", at worst " + FormatSeconds(row.head().max_seconds());
    } else {
      most = std::min(most, 2 * ratio);
    }
    freeze.set_max_p50_ratio(std::ceil(most * kHeadroom * 10) / 10);
  }
  if (!row.suspects().empty()) {
    absl::StrAppend(&reason, ", from ", row.suspects(0).text(), " in ",
                    row.suspects(0).file());
  }
  if (freeze.reason().empty()) freeze.set_reason(reason);
}

absl::Status ReadFlags(const Settings& settings, pb::Freeze& freeze) {
  const auto text = [&](const char* name, const std::string& fallback) {
    return ValidUtf8(absl::StripAsciiWhitespace(settings.Text(name, fallback)));
  };
  freeze.set_owner(text("owner", freeze.owner()));
  freeze.set_reason(text("reason", freeze.reason()));
  const std::string expires = text("expires", "30d");
  absl::StatusOr<absl::CivilDay> day = ParseDay(expires);
  if (uint32_t days = 0;
      expires.ends_with('d') &&
      absl::SimpleAtoi(absl::StripSuffix(expires, "d"), &days) &&
      days < 100'000)
    day = Today() + days;
  if (!day.ok()) {
    return settings.Refuse(
        "expires", absl::StrCat(day.status().message(),
                                "; write YYYY-MM-DD, or days as in 90d"));
  }
  if (*day < Today()) return settings.Refuse("expires", "that day is past");
  freeze.set_expires(absl::FormatCivilTime(*day));
  if (settings.Has("max-p50-ratio")) {
    double cap = 0;
    if (!absl::SimpleAtod(settings.Text("max-p50-ratio"), &cap) || cap < 1 ||
        !std::isfinite(cap)) {
      return settings.Refuse("max-p50-ratio",
                             "it is not a number of 1 or more");
    }
    freeze.set_max_p50_ratio(cap);
  }
  const std::vector<std::string> waives = absl::StrSplit(
      absl::StrJoin(settings.List("waives"), ","), ',', absl::SkipEmpty());
  for (const std::string& verdict : waives) {
    if (!std::ranges::contains(kWaivable, verdict))
      return settings.Refuse(
          "waives", "it is not one of " + absl::StrJoin(kWaivable, ", "));
    if (!std::ranges::contains(freeze.waives(), verdict))
      freeze.add_waives(verdict);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CompleteFreeze(const Settings& settings,
                            const UserRepository& repository,
                            pb::Freeze& freeze) {
  if (freeze.owner().empty())
    freeze.set_owner(
        ValidUtf8(repository.Git({"config", "user.email"}).value_or("")));
  RETURN_IF_ERROR(ReadFlags(settings, freeze));
  if (freeze.owner().empty())
    return Problem("a freeze needs an owner", "git has no user.email",
                   "name one with --owner");
  if (!freeze.reason().empty() && settings.Has("max-p50-ratio"))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto row,
                   LastRow(settings, repository, freeze.test()));
  if (!row) {
    if (!freeze.reason().empty()) return absl::OkStatus();
    return Problem("cannot fill in the reason",
                   "no recent sweep has " + freeze.test(),
                   "sweep it first, or give --reason and --max-p50-ratio");
  }
  const std::string& verdict = pb::Row::Verdict_Name(row->verdict());
  const bool about_time = verdict == "masked" || verdict == "slower";
  if (row->blocking() && !about_time &&
      !std::ranges::contains(freeze.waives(), verdict)) {
    return Problem(
        "this freeze would lift nothing",
        absl::StrCat("the last sweep found ", row->test(), " ", verdict),
        "to accept that, add --waives " + verdict);
  }
  // Once a slowdown is merged, sweeps no longer show it: its cap stays.
  if (about_time || !freeze.has_max_p50_ratio()) FillFrom(*row, freeze);
  if (freeze.reason().empty()) freeze.set_reason(verdict);
  return ReadFlags(settings, freeze);
}

}  // namespace reprise
