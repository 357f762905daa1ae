#include "cli/command.h"

namespace reprise {

Verb DoctorVerb() { return {}; }

}  // namespace reprise
