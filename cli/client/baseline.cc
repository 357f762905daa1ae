#include "cli/client/baseline.h"

#include <google/protobuf/util/json_util.h>
#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/report/render.h"

namespace reprise {

absl::StatusOr<pb::Baseline> ReadBaseline(const Path& file) {
  const auto refuse = [&](absl::string_view cause) {
    return Problem(
        "cannot use the baseline " + file.string(), cause,
        "make one with: reprise gate --save " + ShellLine({{file}}) + " ...");
  };
  if (!Exists(file)) return refuse("there is no such file");
  ASSIGN_OR_RETURN(const std::string text, ReadUserFile(file));
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  pb::Baseline baseline;
  if (const auto parsed =
          google::protobuf::util::JsonStringToMessage(text, &baseline, options);
      !parsed.ok())
    return refuse("it is not a baseline's JSON: " +
                  std::string(parsed.message()));
  if (baseline.groups().empty() == baseline.test_groups().empty())
    return refuse("it must have either \"groups\" or \"test_groups\"");
  if (baseline.groups().size() > 1)
    return refuse("it records a result that was not stable");
  if (baseline.groups().empty()) return baseline;
  const auto [key, count] =
      std::pair(absl::AsciiStrToLower(baseline.groups().begin()->first),
                baseline.groups().begin()->second);
  if (!RE2::FullMatch(key, R"(\d{1,3}:[0-9a-f]{16})"))
    return refuse("its group '" + key +
                  "' is not EXIT:DIGEST, with 16 hex digits");
  baseline.clear_groups();
  (*baseline.mutable_groups())[key] = count;
  return baseline;
}

absl::StatusOr<bool> SaveBaseline(const pb::Report& report, const Path& file) {
  const pb::Baseline& baseline = report.gate().baseline();
  const auto is_sound = [](const pb::Row& row) {
    return row.head().failures() == 0 && !row.undecided();
  };
  if (report.summary().state() != pb::Summary::finished || report.has_error() ||
      !baseline.stable() || !std::ranges::all_of(report.tests(), is_sound))
    return false;
  const std::string json = ToJson(baseline);
  if (json.size() > kMaxUserFileBytes)
    return Problem("cannot save the baseline",
                   "it would pass the limit of 10 MiB", "choose fewer tests");
  RETURN_IF_ERROR(ReplaceFile(file, json, 0644));
  return true;
}

}  // namespace reprise
