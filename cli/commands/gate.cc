#include "cli/command.h"

namespace reprise {

Verb GateVerb() { return {}; }

}  // namespace reprise
