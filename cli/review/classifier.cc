#include "cli/review/classifier.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/process.h"
#include "common/report/render.h"

namespace reprise {
namespace {

constexpr size_t kMostSpareBytes = size_t{64} << 20;
constexpr size_t kLongestNote = 2000;
// What timeout(1) exits with.
constexpr int kTimedOut = 124;

absl::StatusOr<std::string> Ask(const std::string& command, double seconds,
                                const Path& root, const std::string& question) {
  std::string answer;
  // It ends the command's children too.
  ASSIGN_OR_RETURN(
      const Finished finished,
      RunTool({{"timeout", "--kill-after=2", absl::StrCat(seconds), "sh", "-c",
                command},
               root},
              question, [&](absl::string_view part) {
                absl::StrAppend(&answer, part);
                return answer.size() <= question.size() + kMostSpareBytes
                           ? absl::OkStatus()
                           : absl::OutOfRangeError("its answer is too long");
              }));
  if (finished.status == kTimedOut)
    return absl::DeadlineExceededError("it did not end within " +
                                       FormatSeconds(seconds));
  if (finished.status == 0) return answer;
  return absl::UnknownError(absl::StrCat(
      "it ended with status ", finished.status,
      finished.err.empty() ? "" : ": ",
      Abridge(absl::StripAsciiWhitespace(finished.err), kLongestNote)));
}

std::string Note(const std::string& text) {
  return ValidUtf8(Abridge(text, kLongestNote));
}

}  // namespace

absl::Status Classify(const std::string& command, double seconds,
                      const Path& root, pb::ScanReport& report) {
  ASSIGN_OR_RETURN(const std::string json,
                   Ask(command, seconds, root, ToJson(report)));
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  pb::Classification answer;
  if (const auto parsed = google::protobuf::util::JsonStringToMessage(
          ValidUtf8(json), &answer, options);
      !parsed.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        R"(its answer is not JSON of the form {"hits": [{"label", "reason"}]}: )",
        Abridge(std::string(parsed.message()), kLongestNote)));
  }
  if (answer.hits_size() != report.hits_size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("it was given ", Plural(report.hits_size(), "hit"),
                     " and answered for ", answer.hits_size()));
  }
  for (int i = 0; i < answer.hits_size(); ++i) {
    const pb::Classification::Entry& entry = answer.hits(i);
    pb::Hit& hit = *report.mutable_hits(i);
    if (!entry.label().empty()) hit.set_label(Note(entry.label()));
    if (!entry.reason().empty()) hit.set_reason(Note(entry.reason()));
  }
  return absl::OkStatus();
}

}  // namespace reprise
