#include "common/report/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/fd.h"
#include "common/base/text.h"
#include "common/report/style.h"

namespace reprise {
namespace {

constexpr absl::string_view kErase = "\r\x1b[K";
constexpr size_t kCells = 24;

void Say(const std::string& text) {
  WriteAll(STDERR_FILENO, text).IgnoreError();
}

}  // namespace

std::string Describe(const pb::Progress& progress, size_t cells) {
  std::string activity = Printable(progress.activity());
  if (progress.planned() == 0) return activity;
  std::string line;
  if (cells > 0) {
    const size_t filled =
        std::min(cells, cells * progress.done() / progress.planned());
    line = absl::StrCat("[", Pad(std::string(filled, '#'), cells), "] ");
  }
  absl::StrAppend(&line, progress.done(), "/", progress.planned());
  if (progress.failures() > 0)
    absl::StrAppend(&line, ", ", Plural(progress.failures(), "failed run"));
  if (!activity.empty()) return absl::StrCat(line, ", ", activity);
  if (!progress.has_seconds_left()) return line;
  const double left = std::max(1.0, std::round(progress.seconds_left()));
  return absl::StrCat(
      line, ", about ",
      left < 60 ? absl::StrCat(left, " s") : FormatSeconds(left), " left");
}

ProgressLine::ProgressLine() : live_(IsLiveTerminal(STDERR_FILENO)) {}

ProgressLine::~ProgressLine() {
  if (drawn_) Say(std::string(kErase));
}

void ProgressLine::Update(const pb::Progress& progress) {
  if (live_) {
    winsize window{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const size_t columns = window.ws_col > 1 ? window.ws_col - 1 : 79;
    const std::string line = Describe(progress, columns >= 60 ? kCells : 0);
    Say(absl::StrCat(
        kErase, ValidUtf8(line.substr(0, std::min(columns, line.find('\n'))))));
    drawn_ = true;
    return;
  }
  const Instant now = Clock::now();
  if (std::exchange(activity_, progress.activity()) != progress.activity())
    activity_since_ = now;
  const bool waits = absl::StartsWith(activity_, "waiting") &&
                     activity_ != said_ &&
                     now - activity_since_ > std::chrono::milliseconds(700);
  if (!waits && now - said_at_ < std::chrono::seconds(30)) return;
  Say(Describe(progress, 0) + "\n");
  said_ = activity_;
  said_at_ = now;
}

}  // namespace reprise
