#include "cli/command.h"

namespace reprise {

std::vector<Verb> ScheduleVerbs() { return {}; }

}  // namespace reprise
