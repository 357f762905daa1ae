#include <algorithm>

#include "cli/command.h"
#include "cli/review/comparison.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

// The expired freezes of other tests are for `check` to enforce.
void DropOthersExpiredFreezes(const std::vector<std::string>& command,
                              pb::SweepSpec& spec) {
  const bool all = spec.selectors().empty() && !spec.picked();
  const Selection selection(spec.selectors());
  const auto is_foreign = [&](const pb::Freeze& freeze) {
    if (freeze.state() != pb::Freeze::expired) return false;
    if (!command.empty()) return freeze.test() != ValidUtf8(ShellLine(command));
    return !all && !selection.Has(freeze.test()) &&
           std::ranges::none_of(spec.selectors(), [&](const std::string& it) {
             return it.starts_with(freeze.test()) && Selects(freeze.test(), it);
           });
  };
  auto& freezes = *spec.mutable_review()->mutable_freezes();
  freezes.erase(std::remove_if(freezes.begin(), freezes.end(), is_foreign),
                freezes.end());
}

absl::StatusOr<int> Sweep(Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto submission, BeginComparison(invocation));
  RETURN_IF_ERROR(AddTestsAndFreezes(invocation, *submission));
  DropOthersExpiredFreezes(invocation.command, submission->spec());
  return submission->Run();
}

}  // namespace

Verb SweepVerb() {
  return {
      .name = "sweep",
      .summary =
          "Repeat tests on base and head, and say what the change did to them",
      .examples =
          "  reprise sweep                               the tests that the "
          "change touches\n"
          "  reprise sweep tests/test_mail.py            as many runs as each "
          "test needs\n"
          "  reprise sweep tests -k retry --runs 20      exactly 20 runs in "
          "each tree\n"
          "  reprise sweep @ids.txt --rule-out 1%        exclude a failure "
          "rate of 1%\n"
          "  reprise sweep --base HEAD~1 -- make check   any command, judged "
          "by its exit status",
      .settings = ComparisonSettings(),
      .operand = "TEST",
      .operand_help =
          "Folders, files or test ids; @FILE reads them from a file [the "
          "touched tests]",
      .many_operands = true,
      .takes_command = true,
      .run = Sweep};
}

}  // namespace reprise
