#include "agent/runners/suite/output.h"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

constexpr size_t kLongestLine = 1 << 16;
constexpr size_t kMostLineBytes = 64 << 20;
constexpr size_t kSummaryBytes = 300;
constexpr off_t kMostReportBytes = off_t{1} << 30;

}  // namespace

void LineKeeper::Add(absl::string_view part) {
  for (size_t end = part.find('\n'); end != part.npos; end = part.find('\n')) {
    line_.append(part.data(), end);
    if (absl::StrContains(line_, mark_)) Keep();
    line_.clear();
    part.remove_prefix(end + 1);
  }
  line_.append(part.data(), part.size());
  if (line_.size() > 2 * kLongestLine)
    line_.erase(0, line_.size() - kLongestLine);
}

// A runner's word comes last, so it is the first lines that go.
void LineKeeper::Keep() {
  bytes_ += line_.size() + sizeof(std::string);
  if (bytes_ > kMostLineBytes) {
    lines_.erase(lines_.begin(), lines_.begin() + std::ssize(lines_) / 2);
    bytes_ = kMostLineBytes / 2;
  }
  lines_.push_back(line_);
}

std::string Summarise(absl::string_view message) {
  static const RE2 kColour("\x1b\\[[0-9;]*m");
  static const RE2 kStack(R"((?s)\n(\s+at |\f).*)", RE2::Latin1);
  static const RE2 kAddress(R"(0x[0-9a-fA-F]{6,})");
  static const RE2 kTime(R"(\b\d+(\.\d+)? ?(ns|µs|us|ms|s)\b)");
  std::string text(message.substr(0, 10 * kSummaryBytes));
  RE2::GlobalReplace(&text, kColour, "");
  RE2::Replace(&text, kStack, "");
  RE2::GlobalReplace(&text, kAddress, "<address>");
  RE2::GlobalReplace(&text, kTime, "<time>");
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"),
                                      absl::SkipEmpty()),
                       " ")
      .substr(0, kSummaryBytes);
}

double TimeOf(const pb::TestCase& word, double most_seconds) {
  constexpr double kLeastTicks = 20;
  constexpr double kLeastSeconds = 1e-6;
  return std::max({word.seconds(), kLeastSeconds,
                   std::min(kLeastTicks * word.tick_seconds(), most_seconds)});
}

pb::TestCase NewCase(pb::TestCase::Outcome outcome, absl::string_view message) {
  pb::TestCase made;
  made.set_outcome(outcome);
  made.set_message(ValidUtf8(message));
  return made;
}

absl::StatusOr<std::string> ReadReport(const Path& file) {
  const Fd fd(
      open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat info{};
  if (fstat(fd.get(), &info) != 0 || !S_ISREG(info.st_mode))
    return absl::InvalidArgumentError("it is not a plain file");
  if (info.st_size > kMostReportBytes)
    return absl::InvalidArgumentError("it is larger than the limit of 1 GiB");
  std::string text(info.st_size, '\0');
  if (read(fd.get(), text.data(), text.size()) != info.st_size)
    return absl::InvalidArgumentError("it cannot be read to its end");
  return text;
}

absl::Status ParseJson(const std::string& text,
                       google::protobuf::Message& message) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto status = google::protobuf::util::JsonStringToMessage(
      ValidUtf8(text), &message, options);
  if (status.ok()) return absl::OkStatus();
  return Problem("cannot read what a test runner wrote", status.ToString(), "",
                 absl::StatusCode::kFailedPrecondition);
}

}  // namespace reprise
