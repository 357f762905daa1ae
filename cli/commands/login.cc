#include <termios.h>

#include <iostream>

#include "cli/client/client.h"
#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/exit_status.h"
#include "common/process/process.h"
#include "common/process/signals.h"

namespace reprise {
namespace {

// Never from an argument, which other users of the machine could read.
std::string ReadJoinString() {
  termios before{};
  const bool terminal = tcgetattr(STDIN_FILENO, &before) == 0;
  const auto restore = [&] {
    if (terminal) tcsetattr(STDIN_FILENO, TCSANOW, &before);
  };
  const OnInterrupt on_interrupt([&] {
    restore();
    _exit(kExitInterrupted);
  });
  if (terminal) {
    termios hidden = before;
    hidden.c_lflag &= ~ECHO;
    tcsetattr(STDIN_FILENO, TCSANOW, &hidden);
    PrintNotice("Paste the join string, and press Enter. It is not shown.");
  }
  std::string text;
  std::cin >> text;
  restore();
  return text.empty() ? GetEnv("REPRISE_JOIN") : text;
}

absl::StatusOr<int> Login(Invocation& invocation) {
  if (invocation.settings.Has("forget")) {
    for (const bool for_agent : {false, true})
      RETURN_IF_ERROR(RemoveAll(JoinFile(for_agent)));
    return 0;
  }
  if (!invocation.operands.empty()) {
    return Problem("a join string is no argument",
                   "other users of this machine can read arguments",
                   "run `reprise login` alone, and paste it");
  }
  ASSIGN_OR_RETURN(const Join join, Join::Parse(ReadJoinString()));
  // Only an agent's token is known to the coordinator and may not view.
  const absl::Status tried = Client::OfFleet(join).List(0).status();
  const bool for_agent = absl::IsPermissionDenied(tried);
  if (!for_agent) RETURN_IF_ERROR(tried);
  RETURN_IF_ERROR(OpenDataFolder(HomePath()).status());
  RETURN_IF_ERROR(ReplaceFile(JoinFile(for_agent), join.ToString() + "\n"));
  PrintNotice(
      (for_agent ? "`reprise agent` will join " : "Commands will use ") +
      join.address + ".");
  return 0;
}

}  // namespace

Verb LoginVerb() {
  return {.name = "login",
          .summary =
              "Check a join string from standard input, and save it for later "
              "commands",
          .examples = "  reprise login\n  reprise login < join.txt",
          .settings = {{"forget", Setting::kSwitch, "",
                        "Remove the saved join strings"}},
          .operand = "JOIN",  // Taken only to refuse it without repeating it.
          .run = Login};
}

}  // namespace reprise
