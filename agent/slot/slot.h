#pragma once

namespace reprise {

// The whole of a slot's process. It serves the leases that its agent writes to
// standard input, a socket, until the agent closes that or dies; it then ends
// every process below it and puts its worktrees back.
int SlotMain();

}  // namespace reprise
