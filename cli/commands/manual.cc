#include "cli/command.h"

namespace reprise {

std::vector<Verb> ManualVerbs(const std::vector<Verb>& /*verbs*/) { return {}; }

}  // namespace reprise
