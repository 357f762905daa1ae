#include "cli/command.h"

namespace reprise {

Verb ScanVerb() { return {}; }

}  // namespace reprise
