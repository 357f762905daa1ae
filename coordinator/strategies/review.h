#pragma once

#include "proto/report.pb.h"

namespace reprise {

// Joins a comparison's rows with `report.review`: why each test was picked, the
// hits behind its verdict, and its freeze. Sets the exit status from all of it.
void ApplyReview(pb::Report& report);

}  // namespace reprise
