#pragma once

#include <string>

#include "proto/schedule.pb.h"

namespace reprise {

// A line for each schedule.
std::string Render(const pb::ScheduleList& list);
// All that is known of one.
std::string Render(const pb::ScheduleList::Entry& entry);

// A night's changes, for people.
std::string NoticeText(const pb::Schedule& schedule, const pb::Night& night);

}  // namespace reprise
