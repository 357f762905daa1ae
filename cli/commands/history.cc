#include "cli/command.h"

namespace reprise {

Verb HistoryVerb() { return {}; }

}  // namespace reprise
