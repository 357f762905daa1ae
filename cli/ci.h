#pragma once

#include <string>

#include "cli/source/git.h"
#include "proto/report.pb.h"

// What changes inside a job of GitHub Actions or GitLab CI.

namespace reprise {

bool OnGitHub();

// What the job's pull or merge request goes into. Empty outside of one.
std::string MergeRequestBase(const UserRepository& repository);

// For a push to the default branch, the commit before it; for one to another
// branch, the default branch. Empty if the job does not say.
std::string PushBase(const UserRepository& repository);

// Annotations, and the step's summary. Nothing outside GitHub Actions.
void TellGitHub(const pb::Report& report);

// A runner cancels a job by ending its shell, which passes no signal on. From
// now on, in CI, the end of the parent process counts as an interrupt.
void StopWithCiJob();

}  // namespace reprise
