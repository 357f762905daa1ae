#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "cli/client/selectors.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/review/freeze_draft.h"
#include "cli/review/freezes.h"
#include "common/base/exit_status.h"
#include "common/base/selector.h"
#include "common/base/source_file.h"
#include "common/base/text.h"
#include "proto/freeze.pb.h"
#include "review/freeze/freeze_file.h"

namespace reprise {
namespace {

absl::StatusOr<int> PrintFreezes(const Settings& settings,
                                 const std::vector<pb::Freeze>& freezes) {
  pb::FreezeList list;
  list.mutable_freezes()->Assign(freezes.begin(), freezes.end());
  ASSIGN_OR_RETURN(const bool json, WantsJson(settings));
  if (json) return Print(ToJson(list));
  if (freezes.empty()) return Print("No freezes.\n");
  std::vector<std::vector<std::string>> rows = {
      {"STATE", "EXPIRES", "OWNER", "TEST", "ALLOWS", "REASON"}};
  for (const pb::Freeze& it : freezes) {
    std::string allows = it.has_max_p50_ratio()
                             ? absl::StrCat("x", it.max_p50_ratio())
                             : "any time";
    for (const std::string& verdict : it.waives()) allows += ", " + verdict;
    rows.push_back({pb::Freeze::State_Name(it.state()) +
                        (it.test_gone() ? ", test gone" : ""),
                    it.expires(), it.owner(), it.test(), allows, it.reason()});
  }
  return Print(Table(std::move(rows)));
}

absl::StatusOr<int> List(Invocation& invocation, bool enforce) {
  ASSIGN_OR_RETURN(const UserRepository repository,
                   invocation.OpenRepository());
  ASSIGN_OR_RETURN(const auto freezes, ReadFreezes(repository.root()));
  RETURN_IF_ERROR(PrintFreezes(invocation.settings, freezes).status());
  const auto expired =
      std::ranges::count(freezes, pb::Freeze::expired, &pb::Freeze::state);
  return enforce && expired > 0 ? kExitBlocked : kExitClean;
}

// As reports name it.
absl::StatusOr<std::string> TestOf(const Invocation& invocation,
                                   const UserRepository& repository) {
  if (!invocation.command.empty()) return ShellLine(invocation.command);
  const std::string& typed = invocation.operands[0];
  const Path& root = repository.root();
  absl::StatusOr<std::string> test =
      FromRoot(typed, root, repository.prefix(),
               [&](const std::string& it) { return Exists(root / it); });
  // No tree holds the binary or class that some runners' ids begin with.
  if (!test.ok() && FileOf(typed) != typed && SourceFileOf(typed).empty())
    return typed;
  return test;
}

absl::StatusOr<int> Add(Invocation& invocation) {
  if (invocation.operands.size() + (invocation.command.empty() ? 0 : 1) != 1) {
    return Problem("reprise freeze add needs one test, or a command after --",
                   "", "name it as the report does");
  }
  ASSIGN_OR_RETURN(const UserRepository repository,
                   invocation.OpenRepository());
  const Path& root = repository.root();
  ASSIGN_OR_RETURN(const std::string test, TestOf(invocation, repository));
  pb::Freeze freeze;
  freeze.set_test(ValidUtf8(test));
  ASSIGN_OR_RETURN(auto freezes, ReadFreezes(root));
  const auto old = std::ranges::find(freezes, freeze.test(), &pb::Freeze::test);
  if (old != freezes.end()) freeze = *old;
  RETURN_IF_ERROR(CompleteFreeze(invocation.settings, repository, freeze));
  ASSIGN_OR_RETURN(const std::string text, ReadFreezeFile(root));
  ASSIGN_OR_RETURN(const std::string edited, WithFreeze(text, freeze));
  const Path file = weakly_canonical(root / kFreezeFile);
  struct stat info{};
  RETURN_IF_ERROR(
      ReplaceFile(file, edited,
                  stat(file.c_str(), &info) == 0 ? info.st_mode & 0777 : 0644));
  ASSIGN_OR_RETURN(freezes, ReadFreezes(root));
  std::erase_if(freezes,
                [&](const auto& it) { return it.test() != freeze.test(); });
  PrintNotice(
      absl::StrCat("Wrote ", kFreezeFile, ". Commit it with the change."));
  return PrintFreezes(invocation.settings, freezes);
}

}  // namespace

std::vector<Verb> FreezeVerbs() {
  using enum Setting::Shape;
  return {
      {.name = "freeze", .summary = "Accept a slower test, until a date"},
      {.name = "freeze add",
       .summary = "Add or renew a freeze, filled in from the last sweep",
       .examples =
           "  reprise freeze add tests/test_mail.py::test_send --owner @mail\n"
           "  reprise freeze add tests/test_db.py --expires 90d --waives flaky",
       .settings =
           {{"owner", kValue, "NAME", "Who answers for it [git's user.email]"},
            {"expires", kValue, "DATE", "Its last day, or such as 90d [30d]"},
            {"reason", kValue, "TEXT", "[what the last sweep found]"},
            {"max-p50-ratio", kValue, "RATIO",
             "The slowdown that it allows [the last sweep's, and a margin]"},
            {"waives", kList, "VERDICT",
             "A further verdict to lift; repeatable"},
            {"project", kValue, "NAME", "The project's name in its sweeps",
             true},
            kLocal,
            kFormat},
       .operand = "TEST",
       .operand_help = "A test id, a file or a folder",
       .takes_command = true,
       .run = Add},
      {.name = "freeze list",
       .summary = "List the freezes",
       .settings = {kFormat},
       .run = [](Invocation& it) { return List(it, /*enforce=*/false); }},
      {.name = "freeze check",
       .summary = "List the freezes, and exit with 1 if any has expired",
       .settings = {kFormat},
       .run = [](Invocation& it) { return List(it, /*enforce=*/true); }},
  };
}

}  // namespace reprise
