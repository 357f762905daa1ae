#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/schedule.pb.h"

// A night is submitted by this program, run as a client on the coordinator's
// machine. So of a schedule's words and of its repository's reprise.toml, only
// what is known to act on agents alone is let through. A new setting is left
// out until it is listed in options.cc.

namespace reprise {

bool IsScheduleOption(const std::string& name);

// Refuses a schedule that is malformed, or asks for what is not let through.
absl::Status CheckSchedule(const pb::Schedule& schedule);
// The same for its options alone.
absl::Status CheckOptions(const pb::Schedule& schedule);

// The last value of an option, or nothing.
std::string OptionOf(const pb::Schedule& schedule, const std::string& name);

// Whether its command is its one test, rather than what runs a JUnit suite.
bool IsPlainCommand(const pb::Schedule& schedule);

// The schedule's options as words for its own command; or, for a follow-up,
// those that say how a test is run. `base` and `against` are left to the
// caller.
std::vector<std::string> OptionWords(const pb::Schedule& schedule,
                                     bool follow_up);

// A word that the client can take only for a test.
std::string TestWord(const std::string& test);

// What is let through of a reprise.toml. `notes` gains what was not.
absl::StatusOr<std::string> SafeSettings(const std::string& text,
                                         const std::string& project,
                                         std::vector<std::string>& notes);

}  // namespace reprise
