#include "cli/command.h"

namespace reprise {

Verb BisectVerb() { return {}; }

}  // namespace reprise
