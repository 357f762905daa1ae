#pragma once

#include <map>
#include <string>

#include "common/base/files.h"
#include "proto/spec.pb.h"

namespace reprise {

struct OutputFiles {
  // By their paths from the root.
  std::map<std::string, Path> files;
  // A declared output that names no file.
  std::string missing;
};

// The files that the execution's outputs name, as paths, folders or wildcards.
// None lies outside `root`, wherever a link may lead.
OutputFiles FindOutputFiles(const Path& root, const pb::Execution& execution);

}  // namespace reprise
