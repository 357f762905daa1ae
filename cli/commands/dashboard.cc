#include "cli/command.h"

namespace reprise {

Verb DashboardVerb() { return {}; }

}  // namespace reprise
