#pragma once

#include <string>

#include "proto/history.pb.h"

namespace reprise {

std::string Render(const pb::ProjectList& list);
std::string Render(const pb::Ranking& ranking);
std::string Render(const pb::TestHistory& history);

// As much of a commit's id as people read.
inline std::string ShortCommit(const std::string& id) {
  return id.substr(0, 7);
}

}  // namespace reprise
