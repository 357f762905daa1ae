#include "common/git/text_diff.h"

#include <algorithm>
#include <utility>

#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/git/handle.h"

namespace reprise {
namespace {

constexpr int kMostLines = 40;
constexpr size_t kWidestLine = 400;

struct Printer {
  static int Line(const git_diff_delta* /*file*/, const git_diff_hunk* hunk,
                  const git_diff_line* line, void* self) {
    return static_cast<Printer*>(self)->Add(*hunk, *line);
  }

  int Add(const git_diff_hunk& hunk, const git_diff_line& line) {
    if (std::exchange(start, hunk.old_start) != hunk.old_start)
      absl::StrAppend(&out, "@@ line ", std::max(1, hunk.old_start), " @@\n");
    // Both sides of a long hunk get their share.
    int& count = counts[line.origin == GIT_DIFF_LINE_ADDITION ? 1 : 0];
    if (++count == kMostLines / 2 + 1) out += "...\n";
    if (count > kMostLines / 2)
      return counts[1] > kMostLines / 2 && counts[0] > kMostLines / 2 ? 1 : 0;
    const absl::string_view text =
        absl::StripSuffix({line.content, line.content_len}, "\n");
    if (absl::string_view(" +-").find(line.origin) == absl::string_view::npos) {
      out += "\\ no newline at the end\n";
    } else {
      absl::StrAppend(&out, std::string(1, line.origin),
                      PrintableLine(Abridge(text, kWidestLine)), "\n");
    }
    return 0;
  }

  std::string out;
  int start = -1;
  int counts[2] = {};
};

}  // namespace

std::string ShortDiff(absl::string_view before, absl::string_view after) {
  StartGitLibrary();
  git_diff_options options;
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_FORCE_TEXT;
  options.context_lines = 2;
  Printer printer;
  git_diff_buffers(before.data(), before.size(), nullptr, after.data(),
                   after.size(), nullptr, &options, nullptr, nullptr, nullptr,
                   Printer::Line, &printer);
  return ValidUtf8(Abridge(printer.out, 20'000));
}

}  // namespace reprise
