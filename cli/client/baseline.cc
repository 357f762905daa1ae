#include "cli/client/baseline.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/exit_status.h"
#include "common/base/json.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

std::string Block(char open, const std::vector<std::string>& items,
                  char close) {
  if (items.empty()) return {open, close};
  return open + ("\n    " + absl::StrJoin(items, ",\n    ") + "\n  ") + close;
}

std::string List(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  std::vector<std::string> items;
  for (const std::string& text : texts) items.push_back(JsonString(text));
  return Block('[', items, ']');
}

// People commit the file, so the same result must give the same bytes, which
// protobuf's maps do not.
std::string TextOf(const pb::Baseline& it, const std::string& directory) {
  std::vector<std::string> groups;
  for (const auto& [key, count] : it.groups())
    groups.push_back(absl::StrCat(JsonString(key), ": ", count));
  std::vector<std::string> tests;
  for (const auto& [test, key] : it.test_groups())
    tests.push_back(absl::StrCat(JsonString(test), ": ", JsonString(key)));
  std::ranges::sort(tests);
  const std::vector<std::string> fields = {
      R"("cmd": )" + JsonString(it.cmd()),
      R"("directory": )" + JsonString(directory.empty() ? "." : directory),
      absl::StrCat(R"("runs": )", it.runs()),
      R"("distinct_fingerprints": 1)",
      R"("stable": true)",
      R"("groups": )" + Block('{', groups, '}'),
      R"("test_groups": )" + Block('{', tests, '}'),
      R"("filters": )" + List(it.filters()),
      R"("outputs": )" + List(it.outputs()),
      absl::StrCat(R"("with_output": )", it.with_output() ? "true" : "false")};
  return absl::StrCat("{\n  ", absl::StrJoin(fields, ",\n  "), "\n}\n");
}

std::optional<std::string> DirectoryIn(const std::string& text) {
  google::protobuf::Struct all;
  if (!google::protobuf::util::JsonStringToMessage(text, &all).ok() ||
      !all.fields().contains("directory"))
    return std::nullopt;
  const std::string path =
      Path(all.fields().at("directory").string_value()).lexically_normal();
  const std::string directory(path == "/" ? path
                                          : absl::StripSuffix(path, "/"));
  return directory == "." ? "" : directory;
}

}  // namespace

absl::StatusOr<BaselineFile> ReadBaseline(const Path& file) {
  const auto refuse = [&](absl::string_view cause) {
    return Problem(
        "cannot use the baseline " + file.string(), cause,
        "make one with: reprise gate --save " + ShellLine({{file}}) + " ...");
  };
  if (!Exists(file)) return refuse("there is no such file");
  ASSIGN_OR_RETURN(const std::string text, ReadUserFile(file));
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  BaselineFile saved{.directory = DirectoryIn(text)};
  pb::Baseline& baseline = saved.result;
  if (const auto parsed =
          google::protobuf::util::JsonStringToMessage(text, &baseline, options);
      !parsed.ok())
    return refuse("it is not a baseline's JSON: " +
                  std::string(parsed.message()));
  if (RE2::PartialMatch(saved.directory.value_or(""), R"(^(/|\.\.(/|$)))"))
    return refuse("its \"directory\" lies outside the repository");
  if (baseline.groups().empty() == baseline.test_groups().empty())
    return refuse(R"(it must have either "groups" or "test_groups")");
  if (baseline.groups().size() > 1 || baseline.distinct_fingerprints() > 1)
    return refuse("it records a result that was not stable");
  if (baseline.groups().empty()) return saved;
  const auto [key, count] =
      std::pair(absl::AsciiStrToLower(baseline.groups().begin()->first),
                baseline.groups().begin()->second);
  if (!RE2::FullMatch(key, R"(\d{1,3}:[0-9a-f]{16})"))
    return refuse("its group '" + key +
                  "' is not EXIT:DIGEST, with 16 hex digits");
  baseline.clear_groups();
  (*baseline.mutable_groups())[key] = count;
  return saved;
}

absl::StatusOr<bool> SaveBaseline(const pb::Report& report,
                                  const std::string& directory,
                                  const Path& file) {
  if (report.summary().state() != pb::Summary::finished || report.has_error() ||
      report.summary().exit_status() != kExitClean)
    return false;
  const std::string json = TextOf(report.gate().baseline(), directory);
  if (json.size() > kMaxUserFileBytes)
    return Problem("cannot save the baseline",
                   "it would pass the limit of 10 MiB", "choose fewer tests");
  RETURN_IF_ERROR(ReplaceFile(file, json, 0644));
  return true;
}

}  // namespace reprise
