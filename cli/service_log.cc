#include "cli/service_log.h"

#include "cli/output.h"
#include "common/base/log.h"

namespace reprise {

absl::Status StartServiceLog(const Settings& settings) {
  ASSIGN_OR_RETURN(const std::string format,
                   settings.Choice(kLogFormat.name, {"text", "json"}));
  if (format == "json") LogAsJson();
  SetLogLevel("info");
  return absl::OkStatus();
}

}  // namespace reprise
