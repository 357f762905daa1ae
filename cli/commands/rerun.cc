#include "cli/command.h"

namespace reprise {

Verb RerunVerb() { return {}; }

}  // namespace reprise
