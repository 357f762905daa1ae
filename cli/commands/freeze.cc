#include "cli/command.h"

namespace reprise {

std::vector<Verb> FreezeVerbs() { return {}; }

}  // namespace reprise
