#include "common/git/line_diff.h"

#include "common/base/status.h"
#include "common/git/handle.h"

namespace reprise {
namespace {

// Git counts from 1, but names an empty range by the line before it.
LineRange RangeOf(size_t start, size_t lines) {
  const size_t begin = lines == 0 ? start : start - 1;
  return {begin, begin + lines};
}

int AddHunk(const git_diff_delta*, const git_diff_hunk* hunk, void* hunks) {
  static_cast<std::vector<Hunk>*>(hunks)->push_back(
      {RangeOf(hunk->old_start, hunk->old_lines),
       RangeOf(hunk->new_start, hunk->new_lines)});
  return 0;
}

}  // namespace

absl::StatusOr<std::vector<Hunk>> DiffLines(absl::string_view before,
                                            absl::string_view after) {
  StartGitLibrary();
  git_diff_options options;
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_FORCE_TEXT;
  options.context_lines = 0;
  std::vector<Hunk> hunks;
  RETURN_IF_ERROR(
      GitStatus(git_diff_buffers(before.data(), before.size(), nullptr,
                                 after.data(), after.size(), nullptr, &options,
                                 nullptr, nullptr, AddHunk, nullptr, &hunks),
                "compare two versions of a file"));
  return hunks;
}

}  // namespace reprise
