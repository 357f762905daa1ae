#include "cli/command.h"

namespace reprise {

Verb BudgetVerb() { return {}; }

}  // namespace reprise
