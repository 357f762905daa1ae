#include "cli/command.h"

namespace reprise {

std::vector<Verb> TraceVerbs() { return {}; }

}  // namespace reprise
