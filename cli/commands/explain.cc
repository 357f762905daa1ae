#include "cli/command.h"

namespace reprise {

Verb ExplainVerb() { return {}; }

}  // namespace reprise
