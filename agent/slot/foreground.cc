#include "agent/slot/foreground.h"

#include <unistd.h>

#include "agent/slot/slot_process.h"
#include "common/base/status.h"
#include "common/process/signals.h"

namespace reprise {

absl::StatusOr<pb::Run> RunInForeground(pb::SlotConfig config,
                                        const pb::Lease& lease) {
  config.set_foreground(true);
  ASSIGN_OR_RETURN(const auto slot, SlotProcess::Start(config));
  // On a terminal, the first Ctrl-C is for the run or its debugger.
  const OnInterrupt stop([&] {
    if (isatty(STDIN_FILENO) != 1 || Interrupts() > 1 || HungUp()) slot->Stop();
  });
  slot->stream().Write(lease);
  for (pb::LeaseEvent event; slot->stream().Read(event);) {
    if (event.result().runs_size() > 0) return event.result().runs(0);
    if (event.ended().has_fault())
      return absl::InternalError(event.ended().fault().message());
  }
  return absl::CancelledError("the run was stopped before it had a result");
}

}  // namespace reprise
