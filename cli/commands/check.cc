#include "cli/command.h"

namespace reprise {

Verb CheckVerb() { return {}; }

}  // namespace reprise
