#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>

namespace reprise {

// Makes this process the parent of every orphan below it, so that none can
// leave its reach, whatever session it starts.
void AdoptOrphans();

// Kills and reaps all processes below this one, except under the children that
// `spare` names. True if there were any.
bool KillDescendants(const std::function<bool(pid_t)>& spare);

// Does nothing unless `parent` is this process or lies below it.
void SignalChildrenOf(pid_t parent, int signal);

// The memory of all processes below this one, with shared pages counted once.
uint64_t DescendantMemory();

}  // namespace reprise
