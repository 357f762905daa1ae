#include "cli/command.h"

namespace reprise {

Verb SurfaceVerb() { return {}; }

}  // namespace reprise
